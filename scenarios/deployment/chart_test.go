package deployment

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const chart = "../../operator/chart"

// helm runs the helm program. If that is not installed it skips the test, or fails it if the variable CI is "true".
func (s *site) helm(namespace string, args ...string) {
	s.Helper()
	if _, err := exec.LookPath("helm"); err != nil && os.Getenv("CI") != "true" {
		s.Skip(err)
	}
	cmd := exec.CommandContext(s.Context(), "helm", append(args, "--namespace="+namespace)...)
	cmd.Env = []string{"HOME=" + s.TempDir(), "KUBECONFIG=" + s.kubeconfig()}
	if out, err := cmd.CombinedOutput(); err != nil {
		s.Fatalf("helm %v: %v\n%s", args, err, out)
	}
}

// release installs or upgrades a chart, and runs the manager with the flags of its Deployment, in the place of a pod.
func (s *site) release(namespace, chart, values string) (stop func()) {
	s.Helper()
	s.helm(namespace, "upgrade", "--install", "--create-namespace", "holdfast", chart, "--set=replicas=0,"+values)
	var d appsv1.Deployment
	s.must(s.client.Get(s.Context(), client.ObjectKey{Namespace: namespace, Name: account}, &d))
	// The manager reads its image from this pod, which no scheduler takes.
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: account + "-"}, Spec: d.Spec.Template.Spec}
	pod.Spec.SchedulerName = "none"
	s.must(s.client.Create(s.Context(), pod))
	variables := strings.NewReplacer("$(POD_NAMESPACE)", namespace, "$(POD_NAME)", pod.Name)
	var args []string
	for _, arg := range d.Spec.Template.Spec.Containers[0].Args {
		args = append(args, variables.Replace(arg))
	}
	return s.runManager(namespace, args...)
}

// laterChart returns a copy of the chart that stands for a later release: its CRD has one more short name.
func (s *site) laterChart() string {
	dir := s.TempDir()
	s.must(os.CopyFS(dir, os.DirFS(chart)))
	file := filepath.Join(dir, "manifests", "etcd.holdfast.dev_etcdclusters.yaml")
	content, err := os.ReadFile(file)
	s.must(err)
	s.must(os.WriteFile(file, []byte(strings.Replace(string(content), "shortNames:\n", "shortNames:\n    - later\n", 1)), 0o644))
	return dir
}

func (s *site) podUIDs(namespace string) string {
	var uids []types.UID
	for _, pod := range s.pods(namespace) {
		if pod.DeletionTimestamp == nil {
			uids = append(uids, pod.UID)
		}
	}
	return fmt.Sprint(uids)
}

func TestMembersOutliveAnUpgradeAndAnUninstall(t *testing.T) {
	s := newSite(t, testSpeed, "team")
	stop := s.release(usualNamespace, chart, "image.tag=first")
	s.createCluster("team", "demo", 3)
	s.awaitSettled("team")
	before := s.podUIDs("team")

	stop()
	stop = s.release(usualNamespace, s.laterChart(), "image.tag=second")
	s.await(func() error {
		var set appsv1.StatefulSet
		s.must(s.client.Get(t.Context(), client.ObjectKey{Namespace: "team", Name: "demo"}, &set))
		if image := set.Spec.Template.Spec.InitContainers[0].Image; image != repository+":second" {
			return fmt.Errorf("new pods would get the agent of %s", image)
		}
		return nil
	})
	// A change that asks for no restart shows that the new manager has seen the cluster through.
	s.must(s.client.Patch(t.Context(), s.cluster("team", "demo"), client.RawPatch(types.MergePatchType, []byte(`{"spec":{"storage":{"whenScaled":"Delete"}}}`))))
	s.awaitSettled("team")

	stop()
	s.helm(usualNamespace, "uninstall", "holdfast")
	if err := s.client.Get(t.Context(), client.ObjectKey{Namespace: usualNamespace, Name: account}, &appsv1.Deployment{}); !apierrors.IsNotFound(err) {
		t.Errorf("the Deployment is still there: %v", err)
	}
	crd := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}}
	s.must(s.client.Get(t.Context(), client.ObjectKey{Name: "etcdclusters.etcd.holdfast.dev"}, crd))
	if crd.GetDeletionTimestamp() != nil || s.cluster("team", "demo").DeletionTimestamp != nil {
		t.Error("the CRD or the cluster is being deleted")
	}
	if names, _, _ := unstructured.NestedStringSlice(crd.Object, "spec", "names", "shortNames"); fmt.Sprint(names) != "[later etcd]" {
		t.Errorf("the CRD was not upgraded: its short names are %v", names)
	}
	if after := s.podUIDs("team"); after != before {
		t.Errorf("the pods were %s, and are %s", before, after)
	}
	// The CRDs that were left must not stand in the way.
	s.release(usualNamespace, chart, "")
}
