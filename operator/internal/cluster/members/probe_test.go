package members

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"go.etcd.io/etcd/server/v3/embed"
	"google.golang.org/grpc"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
)

var pod = Target{IP: "127.0.0.1"}

// serve starts one member with a quota of 4Mi, and returns a client that reaches it as pod.
func serve(t *testing.T, options ...grpc.ServerOption) *Client {
	t.Helper()
	config := embed.NewConfig()
	config.Dir, config.LogLevel, config.QuotaBackendBytes = t.TempDir(), "fatal", 4<<20
	config.GRPCAdditionalServerOptions = options
	anyPort := []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	config.ListenClientUrls, config.ListenPeerUrls = anyPort, anyPort
	// No timer commits, so that only the calls of a test do.
	config.BackendBatchInterval, config.BackendBatchLimit = time.Hour, 1
	etcd, err := embed.StartEtcd(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(etcd.Close)
	<-etcd.Server.ReadyNotify()
	health := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == protocol.ReportPath {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(health.Close)
	return New(func(ctx context.Context, network, address string) (net.Conn, error) {
		listener := health.Listener
		if address == render.Address(pod.IP, render.ClientPort) {
			listener = etcd.Clients[0]
		}
		return new(net.Dialer).DialContext(ctx, network, listener.Addr().String())
	}, time.Minute)
}

func TestProbesSeeWhatACompactionFreesUnderTheAlarm(t *testing.T) {
	ctx, client := t.Context(), serve(t)
	etcd, err := client.connect(ctx, pod)
	if err != nil {
		t.Fatal(err)
	}
	defer etcd.Close()
	kv := pb.NewKVClient(etcd.ActiveConnection())
	for n := 0; err == nil; n++ {
		_, err = kv.Put(ctx, &pb.PutRequest{Key: fmt.Append(nil, "large/", n), Value: make([]byte, 256<<10)})
	}
	if !errors.Is(err, rpctypes.ErrGRPCNoSpace) {
		t.Fatal(err)
	}
	// etcd may raise the alarm only after its refusal.
	if _, err := pb.NewMaintenanceClient(etcd.ActiveConnection()).Alarm(ctx, &pb.AlarmRequest{Action: pb.AlarmRequest_ACTIVATE, Alarm: pb.AlarmType_NOSPACE}); err != nil {
		t.Fatal(err)
	}
	if s := client.Probe(ctx, pod).Status; s == nil || !s.NoSpace {
		t.Fatalf("no alarm in %+v", s)
	}
	if old, err := kv.Range(ctx, &pb.RangeRequest{Key: []byte("large/0"), Revision: 2}); err != nil || old.Count != 1 {
		t.Fatalf("the probe dropped history: %v", err)
	}

	deleted, err := kv.DeleteRange(ctx, &pb.DeleteRangeRequest{Key: []byte("large/"), RangeEnd: []byte("large0")})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := kv.Compact(ctx, &pb.CompactionRequest{Revision: deleted.Header.Revision}); err != nil {
		t.Fatal(err)
	}
	// Each probe waits for the compaction and then commits, and the count lags by two commits.
	for range 3 {
		client.Probe(ctx, pod)
	}
	if s := client.Probe(ctx, pod).Status; s == nil || s.BytesInUse > s.Bytes/2 {
		t.Errorf("most of the database is free, but the probe found %+v", s)
	}
}

func TestALegacyMemberServesThroughAChangeOfLeader(t *testing.T) {
	for refusal, serves := range map[error]bool{rpctypes.ErrGRPCLeaderChanged: true, rpctypes.ErrGRPCTimeout: false} {
		var lists atomic.Int32
		client := serve(t, grpc.ChainUnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
			if _, ok := request.(*pb.MemberListRequest); ok && lists.Add(1) <= 2 {
				return nil, refusal
			}
			return next(ctx, request)
		}))
		if p := client.ProbeLegacy(t.Context(), pod); !p.Running || p.Healthy != serves || (len(p.Peers) == 1) != serves {
			t.Errorf("after %q, twice, the probe found %+v", refusal, p)
		}
	}
}

func TestTheProbeCommitsAnEntryAndChangesNoKey(t *testing.T) {
	ctx, client := t.Context(), serve(t)
	etcd, err := client.connect(ctx, pod)
	if err != nil {
		t.Fatal(err)
	}
	defer etcd.Close()
	maintenance := pb.NewMaintenanceClient(etcd.ActiveConnection())
	before, beforeErr := maintenance.Status(ctx, &pb.StatusRequest{})
	p := client.Probe(ctx, pod)
	after, afterErr := maintenance.Status(ctx, &pb.StatusRequest{})
	if err := errors.Join(beforeErr, afterErr); err != nil || p.WriteFailure != "" {
		t.Fatal(err, p.WriteFailure)
	}
	if after.RaftIndex <= before.RaftIndex || after.Header.Revision != before.Header.Revision {
		t.Errorf("the index went from %d to %d, and the revision from %d to %d", before.RaftIndex, after.RaftIndex, before.Header.Revision, after.Header.Revision)
	}
}
