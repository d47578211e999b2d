package etcd_test

import (
	"context"
	"errors"
	"fmt"
	"github.com/holdfast-etcd/holdfast/sim"
	"github.com/holdfast-etcd/holdfast/sim/etcd"
	"github.com/holdfast-etcd/holdfast/sim/internal/testprogram"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/grpclog"
	"io"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	sim.Main(etcd.Program(), sim.Program{Name: testprogram.Name, Main: testprogram.Main})
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, os.Stderr)) // Refused connections are expected.
	m.Run()
}

const repository = "gcr.io/etcd-development/etcd"

var members = []string{"etcd-0", "etcd-1", "etcd-2"}

type world struct {
	*sim.Cluster
	t    *testing.T
	pods typedcorev1.PodInterface
}

func start(t *testing.T, o sim.Options) world {
	t.Parallel()
	o.Images = []sim.Image{etcd.Image(repository), {Name: testprogram.Image, Entrypoint: []string{testprogram.Path}, Files: map[string]string{testprogram.Path: testprogram.Name}}}
	c := sim.StartTest(t, o)
	return world{c, t, kubernetes.NewForConfigOrDie(c.Config()).CoreV1().Pods("default")}
}

// found starts an etcd cluster by applying the StatefulSet in testdata, with pairs of text replaced.
func (w world) found(replacements ...string) {
	w.t.Helper()
	manifest, err := os.ReadFile("testdata/statefulset.yaml")
	w.must(err)
	w.must(w.Apply(w.t.Context(), []byte(strings.NewReplacer(replacements...).Replace(string(manifest)))))
}

func (w world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w world) eventually(what string, check func(context.Context) error) {
	w.t.Helper()
	var last error
	if wait.PollUntilContextTimeout(context.Background(), 5*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(w.t.Context(), time.Second)
		defer cancel()
		last = check(ctx)
		return last == nil, nil
	}) != nil {
		w.t.Fatalf("waited a minute until %s: %v", what, last)
	}
}

func (w world) awaitPod(name, what string, holds func(*corev1.Pod) bool) (pod *corev1.Pod) {
	w.t.Helper()
	w.eventually(name+" "+what, func(ctx context.Context) (err error) {
		if pod, err = w.pods.Get(ctx, name, metav1.GetOptions{}); err == nil && !holds(pod) {
			return fmt.Errorf("its status is %v", pod.Status.String())
		}
		return err
	})
	return pod
}

func ready(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func (w world) awaitReady(names ...string) (pods []*corev1.Pod) {
	w.t.Helper()
	for _, name := range names {
		pods = append(pods, w.awaitPod(name, "is ready", ready))
	}
	return pods
}

func (w world) client(member string) *clientv3.Client {
	w.t.Helper()
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{member + ".etcd.default:2379"}, Logger: zap.NewNop(), DialOptions: []grpc.DialOption{
		grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) { return w.DialContext(ctx, "tcp", address) }),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: 10 * time.Millisecond, Multiplier: 1, MaxDelay: 10 * time.Millisecond}, MinConnectTimeout: time.Second}),
	}})
	w.must(err)
	w.t.Cleanup(func() { client.Close() })
	return client
}

func (w world) put(member, value string) {
	w.t.Helper()
	client := w.client(member)
	w.eventually(member+" takes a write", func(ctx context.Context) error {
		_, err := client.Put(ctx, "key", value)
		return err
	})
}

// get reads the test's key from a member, and returns "" if it is missing.
func (w world) get(member string) (value string) {
	w.t.Helper()
	client := w.client(member)
	w.eventually(member+" serves a read", func(ctx context.Context) error {
		resp, err := client.Get(ctx, "key")
		if err == nil && len(resp.Kvs) > 0 {
			value = string(resp.Kvs[0].Value)
		}
		return err
	})
	return value
}

func (w world) expectEverywhere(want string) {
	w.t.Helper()
	for _, member := range members {
		if got := w.get(member); got != want {
			w.t.Errorf("%s has %q, want %q", member, got, want)
		}
	}
}

func (w world) replacePods() {
	w.t.Helper()
	before := w.awaitReady(members...)
	w.must(w.pods.DeleteCollection(w.t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	for _, old := range before {
		w.awaitPod(old.Name, "is replaced", func(pod *corev1.Pod) bool { return pod.UID != old.UID && ready(pod) })
	}
}

func TestKeysOutliveEveryKindOfRestart(t *testing.T) {
	for name, o := range map[string]sim.Options{"IPv4": {}, "IPv6": {IPv6: true}} {
		t.Run(name, func(t *testing.T) {
			w := start(t, o)
			began := time.Now()
			step := func(what string) { t.Log(what, "after", time.Since(began).Round(time.Millisecond)) }
			w.found()
			pods := w.awaitReady(members...)
			w.put("etcd-0", "kept")
			step("founded")

			for _, member := range members {
				w.must(w.SignalContainer("default", member, "etcd", syscall.SIGKILL))
			}
			w.expectEverywhere("kept")
			step("killed")

			w.replacePods()
			w.expectEverywhere("kept")
			step("replaced")

			for _, pod := range pods {
				w.must(w.StopNode(t.Context(), pod.Spec.NodeName))
			}
			if left := w.Processes(); len(left) > 0 {
				t.Errorf("processes %v outlived their nodes", left)
			}
			for _, pod := range pods {
				w.must(w.StartNode(t.Context(), pod.Spec.NodeName))
			}
			w.expectEverywhere("kept")
			step("rebooted")
		})
	}
}

func TestKeysAreLostOutsideTheVolume(t *testing.T) {
	w := start(t, sim.Options{})
	w.found("mountPath: /var/lib/etcd", "mountPath: /var/lib/elsewhere", "replicas: 3", "replicas: 1",
		",etcd-1=http://etcd-1.$(PEERS):2380,etcd-2=http://etcd-2.$(PEERS):2380", "")
	w.put("etcd-0", "lost")
	dir, err := w.HostPath("default", "etcd-0", "etcd", "/var/lib/etcd/data")
	w.must(err)
	if _, err := os.Stat(filepath.Join(dir, "member")); err != nil || !strings.HasPrefix(dir, w.Dir()) {
		t.Errorf("the data is not in %s, inside the cluster's folder: %v", dir, err)
	}
	w.must(w.SignalContainer("default", "etcd-0", "etcd", syscall.SIGKILL))
	if got := w.get("etcd-0"); got != "" {
		t.Errorf("the key is still %q", got)
	}
}

func TestACutOffMemberMissesWritesAndCatchesUp(t *testing.T) {
	w := start(t, sim.Options{})
	w.found()
	w.put("etcd-0", "before")
	w.expectEverywhere("before")
	heal := w.CutLink("default", "etcd-0", "")
	w.put("etcd-1", "during")
	w.awaitPod("etcd-0", "is unready", func(pod *corev1.Pod) bool { return !ready(pod) })
	stale, err := w.client("etcd-0").Get(t.Context(), "key", clientv3.WithSerializable())
	if w.must(err); string(stale.Kvs[0].Value) != "before" {
		t.Errorf("the write crossed the cut: %s", stale.Kvs[0])
	}
	heal()
	w.expectEverywhere("during")
}

func TestAStaleNameLeadsToTheOldAddress(t *testing.T) {
	w := start(t, sim.Options{})
	w.found()
	w.put("etcd-0", "before")
	restore := w.StaleDNS("default", "etcd-1")
	dial := func(ctx context.Context) error {
		conn, err := w.DialContext(ctx, "tcp", "etcd-1.etcd.default:2379")
		if err == nil {
			return conn.Close()
		}
		return err
	}
	w.eventually("the name to reach the old pod", dial)
	w.must(w.StopNode(t.Context(), w.awaitReady("etcd-1")[0].Spec.NodeName))
	old := w.awaitPod("etcd-1", "is unready", func(pod *corev1.Pod) bool { return !ready(pod) })
	w.must(w.StartNode(t.Context(), old.Spec.NodeName))
	w.awaitPod("etcd-1", "has a new address", func(pod *corev1.Pod) bool { return pod.Status.PodIP != "" && pod.Status.PodIP != old.Status.PodIP })
	if err := dial(t.Context()); !errors.Is(err, syscall.EHOSTUNREACH) {
		t.Errorf("dialling a stale name gave %v", err)
	}
	restore()
	w.eventually("the name to reach the new address", dial)
}

func TestFoundingWaitsForNamesAndSlowStarts(t *testing.T) {
	w := start(t, sim.Options{})
	restore, release := w.HideDNS("default", "etcd-1"), w.HoldStart("default", "etcd-2")
	w.found()
	running := func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning }
	starting := w.awaitPod("etcd-2", "runs", running)
	w.awaitPod("etcd-1", "runs", running)
	if _, err := w.DialContext(t.Context(), "tcp", "etcd-1.etcd.default:2379"); err == nil || !strings.Contains(err.Error(), "no such host") {
		t.Errorf("dialling a hidden name gave %v", err)
	}
	restore()
	w.put("etcd-0", "founded")
	if _, err := w.DialContext(t.Context(), "tcp", net.JoinHostPort(starting.Status.PodIP, "2379")); err == nil || !strings.Contains(err.Error(), "connection refused") {
		t.Errorf("dialling a member that has not started gave %v", err)
	}
	release()
	w.expectEverywhere("founded")
}

func TestTheOtherPortsOfAPodAreOpenWhileEtcdStarts(t *testing.T) {
	w := start(t, sim.Options{})
	w.HoldStart("default", "etcd-2")
	w.found("      containers:\n", "      containers:\n        - {name: beside, image: "+testprogram.Image+", args: ['serve=:8080']}\n")
	w.put("etcd-0", "founded")
	w.eventually("etcd-2 has begun to start", func(ctx context.Context) error {
		log, err := w.pods.GetLogs("etcd-2", &corev1.PodLogOptions{Container: "etcd"}).DoRaw(ctx)
		if err == nil && !strings.Contains(string(log), "Initialize and start etcd server") {
			return fmt.Errorf("its log is %s", log)
		}
		return err
	})
	w.eventually("the other container accepts a connection", func(ctx context.Context) error {
		conn, err := w.DialContext(ctx, "tcp", "etcd-2.etcd.default:8080")
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func TestAMemberOnAFullVolumeRunsAgainOnceItHasGrown(t *testing.T) {
	w := start(t, sim.Options{})
	w.found()
	w.awaitReady(members...)
	w.put("etcd-0", "kept")
	claims := kubernetes.NewForConfigOrDie(w.Config()).CoreV1().PersistentVolumeClaims("default")
	claim, err := claims.Get(t.Context(), "data-etcd-2", metav1.GetOptions{})
	w.must(err)
	_, err = w.FillVolume(claim.Spec.VolumeName)
	w.must(err)
	w.awaitPod("etcd-2", "is in a crash loop for want of space", func(pod *corev1.Pod) bool {
		s := pod.Status.ContainerStatuses[0]
		return s.State.Waiting != nil && strings.Contains(s.LastTerminationState.Terminated.Message, "write /var/lib/etcd: no space left on device")
	})
	claim.Spec.Resources.Requests[corev1.ResourceStorage] = resource.MustParse("2Gi")
	_, err = claims.Update(t.Context(), claim, metav1.UpdateOptions{})
	w.must(err)
	w.expectEverywhere("kept")
}

func TestBadFlagsAndTagsFailAsOnANode(t *testing.T) {
	for name, c := range map[string]struct{ old, new, want string }{
		"flag":  {"--name=", "--no-such-flag=", "flag provided but not defined: -no-such-flag"},
		"value": {"--initial-cluster-state=new", "--election-timeout=1", "--election-timeout[1ms] should be at least"},
		"tag":   {":v3.7.4", ":v3.7.99", "ImagePull"},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, sim.Options{})
			w.found(c.old, c.new, "replicas: 3", "replicas: 1")
			w.awaitPod("etcd-0", "says "+c.want, func(pod *corev1.Pod) bool { return strings.Contains(pod.Status.String(), c.want) })
		})
	}
}
