package sim_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/holdfast-etcd/holdfast/sim"
	"github.com/holdfast-etcd/holdfast/sim/internal/testprogram"
)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == testprogram.Name && os.Getenv("SIM_CHILD") == "" {
		testprogram.Main() // This binary is the executable of an image.
		return
	}
	sim.Main(sim.Program{Name: testprogram.Name, Main: testprogram.Main})
	m.Run()
}

func testImages() []sim.Image {
	return []sim.Image{{Name: testprogram.Image, Entrypoint: []string{testprogram.Path}, Files: map[string]string{testprogram.Path: testprogram.Name}}}
}

func startWithClient(t *testing.T, o sim.Options) (*sim.Cluster, kubernetes.Interface) {
	t.Helper()
	cluster := sim.StartTest(t, o)
	return cluster, kubernetes.NewForConfigOrDie(cluster.Config())
}

func newMap(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func errorHas(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

// waitUntil waits until check returns nil, or fails the test with its last error.
func waitUntil(t *testing.T, check func() error) {
	t.Helper()
	var last error
	if wait.PollUntilContextTimeout(context.Background(), 5*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	}) != nil {
		t.Fatalf("after a minute: %v", last)
	}
}
