package deployment

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"net"
	"net/http"
	"sync"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
)

const podIPIndex = "status.podIP"

// standIns answer the manager in place of every member, so that thousands need no process each. A stand-in reports a blank
// volume until its cluster is founded, and then is a healthy voter that speaks TLS with its cluster's certificate.
type standIns struct {
	pb.UnimplementedMaintenanceServer
	pb.UnimplementedClusterServer
	pb.UnimplementedKVServer
	*site
	objects cache.Cache
	// ports holds the listeners of the client port and the probe port.
	ports map[string]handedListener
}

// startStandIns returns a function that connects to the stand-in of the pod with that address.
func (s *site) startStandIns() func(context.Context, string, string) (net.Conn, error) {
	objects, err := cache.New(s.sim.Config(), cache.Options{DefaultTransform: cache.TransformStripManagedFields(), DefaultUnsafeDisableDeepCopy: new(true)})
	s.must(err)
	s.must(objects.IndexField(s.Context(), &corev1.Pod{}, podIPIndex, func(o client.Object) []string { return []string{o.(*corev1.Pod).Status.PodIP} }))
	listen := func() handedListener { return handedListener{s.Context(), make(chan net.Conn)} }
	m := &standIns{site: s, objects: objects, ports: map[string]handedListener{"2379": listen(), "2381": listen()}}
	etcd := grpc.NewServer(grpc.Creds(credentials.NewTLS(&tls.Config{GetCertificate: m.certificate, ClientAuth: tls.RequireAnyClientCert})))
	pb.RegisterMaintenanceServer(etcd, m)
	pb.RegisterClusterServer(etcd, m)
	pb.RegisterKVServer(etcd, m)
	// All three end with the test's context.
	var serving sync.WaitGroup
	serving.Go(func() { _ = objects.Start(s.Context()) })
	serving.Go(func() { _ = etcd.Serve(m.ports["2379"]) })
	serving.Go(func() { _ = http.Serve(m.ports["2381"], m) })
	s.Cleanup(serving.Wait)
	objects.WaitForCacheSync(s.Context())
	return m.dial
}

func (m *standIns) dial(ctx context.Context, _, address string) (net.Conn, error) {
	ip, port, _ := net.SplitHostPort(address)
	var pods corev1.PodList
	if err := m.objects.List(ctx, &pods, client.MatchingFields{podIPIndex: ip}); err != nil || len(pods.Items) == 0 {
		return nil, fmt.Errorf("no pod has the address %s: %w", ip, err)
	}
	near, far := net.Pipe()
	pod := pods.Items[0]
	select {
	case m.ports[port].conns <- memberConn{far, member{pod.Namespace, pod.Labels[v1alpha1.LabelCluster], pod.Name}}:
		return near, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// member names a pod. It serves as the local address of a connection, by which the servers know whom they stand for.
type member struct{ namespace, cluster, name string }

func (member) Network() string  { return "pod" }
func (m member) String() string { return m.name }

type memberConn struct {
	net.Conn
	member member
}

func (c memberConn) LocalAddr() net.Addr { return c.member }

func callee(ctx context.Context) member {
	p, _ := peer.FromContext(ctx)
	return p.LocalAddr.(member)
}

// handedListener accepts the connections that are sent to its channel, until its context ends.
type handedListener struct {
	ctx   context.Context
	conns chan net.Conn
}

func (handedListener) Close() error   { return nil }
func (handedListener) Addr() net.Addr { return member{} }

func (l handedListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

// founders returns the names of the members that the cluster's plan lets run etcd.
func (m *standIns) founders(ctx context.Context, of member) (map[string]struct{}, error) {
	var stored corev1.ConfigMap
	if err := m.objects.Get(ctx, client.ObjectKey{Namespace: of.namespace, Name: of.cluster + "-plan"}, &stored); err != nil {
		return nil, err
	}
	var plan struct{ Seats map[string]struct{} }
	err := json.Unmarshal([]byte(stored.Data["plan.json"]), &plan)
	return plan.Seats, err
}

// ServeHTTP answers on the probe port, as the agent does.
func (m *standIns) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	me := r.Context().Value(http.LocalAddrContextKey).(member)
	founders, err := m.founders(r.Context(), me)
	switch _, running := founders[me.name]; {
	case err != nil:
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	case !running:
		fmt.Fprintf(w, `{"version": 1, "cluster": "%s/%s", "member": %[3]q, "state": "Blank", "volume": %[3]q}`, me.namespace, me.cluster, me.name)
	case r.URL.Path == "/holdfast/report":
		http.NotFound(w, r)
	case r.URL.Path == "/holdfast/usage":
		fmt.Fprint(w, `{"version": 1, "used": 1048576, "free": 1072693248}`)
	}
}

func (m *standIns) certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	me := hello.Conn.LocalAddr().(member)
	var secret corev1.Secret
	if err := m.objects.Get(hello.Context(), client.ObjectKey{Namespace: me.namespace, Name: me.cluster + "-holdfast-members"}, &secret); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(secret.Data["server.crt"], secret.Data["server.key"])
	return &pair, err
}

func idOf(name string) uint64 {
	hash := fnv.New64()
	hash.Write([]byte(name))
	return hash.Sum64()
}

func (*standIns) Status(ctx context.Context, _ *pb.StatusRequest) (*pb.StatusResponse, error) {
	me := callee(ctx)
	return &pb.StatusResponse{
		Header: &pb.ResponseHeader{ClusterId: idOf(me.cluster), MemberId: idOf(me.name), Revision: 1}, Leader: idOf(me.cluster + "-0"),
		Version: "3.7.4", StorageVersion: "3.7.0", DbSize: 1 << 20, DbSizeInUse: 1 << 20, DbSizeQuota: 1 << 28,
	}, nil
}

func (m *standIns) MemberList(ctx context.Context, _ *pb.MemberListRequest) (*pb.MemberListResponse, error) {
	me, list := callee(ctx), &pb.MemberListResponse{}
	founders, err := m.founders(ctx, me)
	for name := range founders {
		url := fmt.Sprintf("https://%s.%s.%s.svc.cluster.local:2380", name, me.cluster, me.namespace)
		list.Members = append(list.Members, &pb.Member{ID: idOf(name), Name: name, PeerURLs: []string{url}})
	}
	return list, err
}

func (*standIns) Txn(context.Context, *pb.TxnRequest) (*pb.TxnResponse, error) {
	return &pb.TxnResponse{}, nil
}
