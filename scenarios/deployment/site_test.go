package deployment

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/config"
	"github.com/holdfast-etcd/holdfast/scenarios"
	"github.com/holdfast-etcd/holdfast/scenarios/simworld"
	"github.com/holdfast-etcd/holdfast/sim"
	"github.com/holdfast-etcd/holdfast/sim/etcd"
)

const (
	usualNamespace = "holdfast-system"
	account        = "holdfast-operator"
	repository     = "ghcr.io/holdfast-etcd/holdfast"
)

func TestMain(m *testing.M) {
	simworld.Main()
	scenarios.SilenceLibraries()
	var err error
	if pluginDir, err = os.MkdirTemp("", "holdfast-plugin-"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(pluginDir)
	m.Run()
}

// site is a simulated Kubernetes cluster in which nothing is installed yet, with an administrator's client.
type site struct {
	testing.TB
	sim    *sim.Cluster
	client client.Client
	// dial connects a manager's process to a pod.
	dial func(ctx context.Context, network, address string) (net.Conn, error)
	// deleted is a namespace in which a manager may be refused, since the test deletes it.
	deleted string
	// poll is the pause between two checks of await, and timeout is when it gives up.
	poll, timeout time.Duration
}

func newSite(t testing.TB, speed float64, namespaces ...string) *site {
	return startSite(t, sim.Options{Speed: speed, Images: []sim.Image{
		etcd.Image("gcr.io/etcd-development/etcd"),
		{Name: repository, Files: map[string]string{"/usr/local/bin/holdfast-agent": "holdfast-agent"}},
	}}, namespaces...)
}

func startSite(t testing.TB, options sim.Options, namespaces ...string) *site {
	s := &site{TB: t, poll: 50 * time.Millisecond, timeout: 2 * time.Minute, sim: sim.StartTest(t, options)}
	s.dial = s.sim.DialContext
	scheme := runtime.NewScheme()
	s.must(errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)))
	var err error
	s.client, err = client.New(s.sim.Config(), client.Options{Scheme: scheme})
	s.must(err)
	for _, name := range namespaces {
		s.apply("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", name)
	}
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// kubeconfig writes the administrator's kubeconfig to a file, and returns its path.
func (s *site) kubeconfig() string {
	content, err := s.sim.Kubeconfig()
	s.must(err)
	file := filepath.Join(s.TempDir(), "kubeconfig")
	s.must(os.WriteFile(file, content, 0o600))
	return file
}

func (s *site) apply(format string, args ...any) {
	s.Helper()
	s.must(s.sim.Apply(s.Context(), fmt.Appendf([]byte("---\n"), format, args...)))
}

// installManifests applies the operator's CRDs and RBAC rules. It leaves out the Deployment, since the tests run the
// manager themselves.
func (s *site) installManifests() {
	for _, pattern := range []string{"crd/*.yaml", "rbac/*.yaml"} {
		names, err := fs.Glob(config.Files(), pattern)
		s.must(err)
		for _, name := range names {
			content, err := fs.ReadFile(config.Files(), name)
			s.must(err)
			s.must(s.sim.Apply(s.Context(), content))
		}
	}
}

// await waits until lacking returns nil. It gives up as soon as the test has failed, which an error in the manager also
// causes.
func (s *site) await(lacking func() error) {
	s.Helper()
	var last error
	if wait.PollUntilContextTimeout(s.Context(), s.poll, s.timeout, true, func(context.Context) (bool, error) {
		if s.Failed() {
			s.FailNow()
		}
		last = lacking()
		return last == nil, nil
	}) != nil {
		s.Fatalf("after %v: %v", s.timeout, last)
	}
}

func (s *site) createCluster(namespace, name string, size int) {
	s.Helper()
	s.apply(`{apiVersion: etcd.holdfast.dev/v1alpha1, kind: EtcdCluster, metadata: {namespace: %s, name: %s},
  spec: {size: %d, version: v3.7.4, storage: {volumeSize: 1Gi, deletionPolicy: Delete}}}`, namespace, name, size)
}

func (s *site) cluster(namespace, name string) *v1alpha1.EtcdCluster {
	s.Helper()
	c := &v1alpha1.EtcdCluster{}
	s.must(s.client.Get(s.Context(), client.ObjectKey{Namespace: namespace, Name: name}, c))
	return c
}

func (s *site) pods(namespace string) []corev1.Pod {
	s.Helper()
	var list corev1.PodList
	s.must(s.client.List(s.Context(), &list, client.InNamespace(namespace)))
	return list.Items
}

func unsettled(c *v1alpha1.EtcdCluster) error {
	conditions := c.Status.Conditions
	if c.Status.ObservedGeneration == c.Generation && meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionReady) &&
		meta.IsStatusConditionFalse(conditions, v1alpha1.ConditionProgressing) {
		return nil
	}
	return fmt.Errorf("cluster %s has not settled: %+v", c.Name, conditions)
}

// awaitSettled waits until every cluster of a namespace has settled.
func (s *site) awaitSettled(namespace string) {
	s.Helper()
	s.await(func() error {
		var list v1alpha1.EtcdClusterList
		s.must(s.client.List(s.Context(), &list, client.InNamespace(namespace)))
		for _, c := range list.Items {
			if err := unsettled(&c); err != nil {
				return err
			}
		}
		return nil
	})
}
