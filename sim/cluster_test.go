package sim_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"runtime/pprof"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/holdfast-etcd/holdfast/sim"
	"github.com/holdfast-etcd/holdfast/sim/internal/testprogram"
)

const webDeployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: main, image: "` + testprogram.Image + `"}]}
`

func awaitWeb(t *testing.T, client kubernetes.Interface) {
	t.Helper()
	waitUntil(t, func() error {
		web, err := client.AppsV1().Deployments("default").Get(t.Context(), "web", metav1.GetOptions{})
		if err == nil && web.Status.AvailableReplicas != 1 {
			return fmt.Errorf("the status is %+v", web.Status)
		}
		return err
	})
}

// leavesNothing checks that the goroutines that f starts, however indirectly, all end, and that it leaves no file.
func leavesNothing(t *testing.T, f func()) {
	t.Helper()
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	pprof.Do(context.Background(), pprof.Labels("started-by", t.Name()), func(context.Context) { f() })
	waitUntil(t, func() error {
		var dump strings.Builder
		noError(t, pprof.Lookup("goroutine").WriteTo(&dump, 1))
		for stack := range strings.SplitSeq(dump.String(), "\n\n") {
			if strings.Contains(stack, `"started-by":"`+t.Name()+`"`) {
				return errors.New("a goroutine is left: " + stack)
			}
		}
		return nil
	})
	if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
		t.Errorf("files are left: %v, %v", left, err)
	}
}

func TestStopLeavesNothing(t *testing.T) {
	leavesNothing(t, func() {
		cluster, client := startWithClient(t, sim.Options{Images: testImages(), CRDPaths: []string{"testdata"}, Manifests: [][]byte{[]byte(webDeployment)}})
		awaitWeb(t, client)
		watcher, err := client.CoreV1().Pods("").Watch(t.Context(), metav1.ListOptions{})
		noError(t, err)
		noError(t, cluster.Stop())
		for range watcher.ResultChan() {
		}
		noError(t, cluster.Stop())
	})
}

func TestFailedStartNamesTheCauseAndLeavesNothing(t *testing.T) {
	for want, options := range map[string]sim.Options{
		"Options.Nodes is -1":                           {Nodes: -1},
		"Options.Speed is -2":                           {Speed: -2},
		"Options.ClusterDomain":                         {ClusterDomain: "Not A Domain"},
		`Options.Disable names "typo"`:                  {Disable: []sim.Controller{"typo"}},
		"no such file or directory":                     {CRDPaths: []string{"missing"}},
		"holds no CustomResourceDefinition":             {CRDPaths: []string{"internal"}},
		"holds no MutatingWebhookConfiguration":         {WebhookPaths: []string{"testdata"}},
		"Options.Manifests[1]: document 1":              {Manifests: [][]byte{[]byte(webDeployment), []byte("a: [")}},
		"applying Gadget a: the cluster serves no such": {Manifests: [][]byte{[]byte("{apiVersion: example.com/v1, kind: Gadget, metadata: {name: a}}")}},
		"applying ConfigMap a: failed to create typed":  {Manifests: [][]byte{[]byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, date: {}}")}},
		`needs the program "unregistered"`:              {Images: []sim.Image{{Name: "i", Files: map[string]string{"/p": "unregistered"}}}},
		"not a directory":                               {Dir: "cluster_test.go/below"},
	} {
		leavesNothing(t, func() {
			_, err := sim.Start(t.Context(), options)
			errorHas(t, err, want)
		})
	}
	leavesNothing(t, func() {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := sim.Start(ctx, sim.Options{})
		errorHas(t, err, "context canceled")
	})
}

func TestClusterOutlivesItsStartContextAndKeepsAGivenFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "folder")
	ctx, cancel := context.WithCancel(t.Context())
	cluster, err := sim.Start(ctx, sim.Options{Dir: dir, IdleImages: true})
	noError(t, err)
	t.Cleanup(func() { noError(t, cluster.Stop()) })
	cancel()
	noError(t, cluster.Apply(t.Context(), []byte(webDeployment)))
	awaitWeb(t, kubernetes.NewForConfigOrDie(cluster.Config()))
	noError(t, cluster.Stop())
	if _, err := os.Stat(dir); err != nil || cluster.Dir() != dir {
		t.Errorf("Dir is %s, and of %s stat says %v", cluster.Dir(), dir, err)
	}
}

func TestApplyPutsDefinitionsAndNamespacesFirstAndCanBeRepeated(t *testing.T) {
	cluster := sim.StartTest(t, sim.Options{})
	definition, err := os.ReadFile("testdata/gadgets.yaml")
	noError(t, err)
	stream := func(size int) []byte {
		return fmt.Appendf(nil, "apiVersion: example.com/v1\nkind: Gadget\nmetadata: {name: a, namespace: late}\nspec: {size: %d}\n---\n%s\n---\n"+
			"apiVersion: v1\nkind: Namespace\nmetadata: {name: late}\n", size, definition)
	}
	noError(t, cluster.Apply(t.Context(), stream(1)))
	noError(t, cluster.Apply(t.Context(), stream(2)))
	errorHas(t, cluster.Apply(t.Context(), stream(10)), "at most 9")
	errorHas(t, cluster.Apply(t.Context(), bytes.Replace(definition, []byte("default:"), []byte("initial:"), 1)), "size.initial")
}

func TestDisabledControllerDoesNothing(t *testing.T) {
	_, client := startWithClient(t, sim.Options{Disable: []sim.Controller{sim.Scheduler}, IdleImages: true, Manifests: [][]byte{[]byte(webDeployment)}})
	var pod corev1.Pod
	waitUntil(t, func() error {
		pods, err := client.CoreV1().Pods("default").List(t.Context(), metav1.ListOptions{})
		if err != nil || len(pods.Items) == 0 {
			return errors.Join(err, errors.New("there is no pod"))
		}
		pod = pods.Items[0]
		return nil
	})
	// The test can bind the pod itself only because no scheduler has done so.
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Name: "node-3"}}
	noError(t, client.CoreV1().Pods("default").Bind(t.Context(), binding, metav1.CreateOptions{}))
	awaitWeb(t, client)
}

func TestServiceAccountHasOnlyWhatRolesGrant(t *testing.T) {
	cluster := sim.StartTest(t, sim.Options{Disable: sim.AllControllers()})
	list := func(client kubernetes.Interface) error {
		_, err := client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
		return err
	}
	robot := kubernetes.NewForConfigOrDie(cluster.ConfigFor("apps", "robot"))
	errorHas(t, list(robot), `User "system:serviceaccount:apps:robot" cannot list resource "nodes"`)
	noError(t, cluster.Apply(t.Context(), []byte(`
apiVersion: v1
kind: List
items:
- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: part, labels: {in: whole}}, rules: [{apiGroups: [""], resources: [nodes], verbs: [list]}]}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: whole}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {in: whole}}]}}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: robot}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: whole}
  subjects: [{kind: ServiceAccount, namespace: apps, name: robot}]`)))
	noError(t, list(robot))

	config := cluster.ConfigFor("other", "robot")
	errorHas(t, list(kubernetes.NewForConfigOrDie(config)), "cannot list")
	config.Impersonate.UserName = "system:serviceaccount:apps:robot"
	errorHas(t, list(kubernetes.NewForConfigOrDie(config)), "cannot impersonate")
	for _, token := range []string{"", "guess"} {
		config.BearerToken = token
		if err := list(kubernetes.NewForConfigOrDie(config)); !apierrors.IsUnauthorized(err) {
			t.Errorf("with the token %q: got %v, want Unauthorized", token, err)
		}
	}
}

func TestServicesGetAddressesOfTheClustersFamily(t *testing.T) {
	for _, ipv6 := range []bool{false, true} {
		_, client := startWithClient(t, sim.Options{IPv6: ipv6})
		service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}
		service, err := client.CoreV1().Services("default").Create(t.Context(), service, metav1.CreateOptions{})
		noError(t, err)
		if netip.MustParseAddr(service.Spec.ClusterIP).Is6() != ipv6 || (service.Spec.IPFamilies[0] == corev1.IPv6Protocol) != ipv6 {
			t.Errorf("with IPv6 %v the Service has %s of %v", ipv6, service.Spec.ClusterIP, service.Spec.IPFamilies)
		}
	}
}
