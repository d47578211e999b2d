package sim_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/holdfast-etcd/holdfast/sim"
	"github.com/holdfast-etcd/holdfast/sim/internal/testprogram"
)

func TestAResumedClusterHasItsObjectsVolumesAndCredentials(t *testing.T) {
	options := sim.Options{Dir: t.TempDir(), Resume: true, Images: testImages()}
	first := options
	first.CRDPaths = []string{"testdata"}
	s := newSite(t, first)
	s.apply(`{apiVersion: example.com/v1, kind: Gadget, metadata: {name: a}, spec: {size: 3}}`)
	s.claim("p", "1Mi", "")
	s.podOn("p", `"append=/data/f,started", show=/data/f`)
	s.pod("done", `image: "`+testprogram.Image+`", args: [say=bye, exit=0]`, "restartPolicy: Never")
	done, before := s.awaitPod("done", inPhase(corev1.PodSucceeded)), s.awaitPod("p", isReady)
	s.awaitLog("p", "started")
	_, err := sim.Start(t.Context(), options)
	require.ErrorContains(t, err, "another simulator is running")
	require.FileExists(t, filepath.Join(options.Dir, sim.KubeconfigFile))
	config := s.Config()
	require.NoError(t, s.Stop())
	require.NoFileExists(t, filepath.Join(options.Dir, sim.KubeconfigFile))

	other := options
	other.Nodes = 2
	_, err = sim.Start(t.Context(), other)
	require.ErrorContains(t, err, "has 3 nodes")

	s = newSite(t, options)
	config.Host = s.Config().Host // Another process may have taken the port meanwhile.
	s.client = kubernetes.NewForConfigOrDie(config)
	after := s.awaitPod("p", isReady)
	require.Equal(t, []any{before.UID, int32(1)}, []any{after.UID, after.Status.ContainerStatuses[0].RestartCount})
	s.awaitLog("p", "started\nstarted\n")
	require.Equal(t, done.Status.ContainerStatuses[0].State, s.awaitPod("done", inPhase(corev1.PodSucceeded)).Status.ContainerStatuses[0].State)
	s.awaitLog("done", "bye")
	earlier, err := s.client.CoreV1().Pods("default").GetLogs("p", &corev1.PodLogOptions{Previous: true}).DoRaw(t.Context())
	require.NoError(t, err)
	require.Equal(t, "started\n\n", string(earlier))
	pods, err := os.Stat(filepath.Join(options.Dir, "pods"))
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o700), pods.Mode().Perm(), "it holds tokens and Secrets")
	gadget, err := s.client.Discovery().RESTClient().Get().AbsPath("/apis/example.com/v1/namespaces/default/gadgets/a").DoRaw(t.Context())
	require.NoError(t, err)
	require.Contains(t, string(gadget), `"size":3`)

	// The changes from before the stop are gone, so a watch from then must be told to list again.
	watcher, err := s.client.CoreV1().Pods("default").Watch(t.Context(), metav1.ListOptions{ResourceVersion: "2"})
	require.NoError(t, err)
	defer watcher.Stop()
	require.True(t, apierrors.IsResourceExpired(apierrors.FromObject((<-watcher.ResultChan()).Object)))
}

func TestAStartThatFailedLeavesAFolderThatResumesWhole(t *testing.T) {
	options := sim.Options{Dir: t.TempDir(), Resume: true, Images: []sim.Image{{Name: "a", Executable: "./typo"}}}
	_, err := sim.Start(t.Context(), options)
	require.ErrorContains(t, err, "typo")
	options.Images = nil
	classes, err := newSite(t, options).client.StorageV1().StorageClasses().List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	require.Len(t, classes.Items, 4)
}

func TestAStoredWebhookThatIsDownDoesNotStopAResume(t *testing.T) {
	const settings = `{apiVersion: v1, kind: ConfigMap, metadata: {name: m}}`
	options := sim.Options{Dir: t.TempDir(), Resume: true, Manifests: [][]byte{[]byte(settings)}}
	s := newSite(t, options)
	s.apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: a}, webhooks: [{name: a.example.com, sideEffects: None,
  admissionReviewVersions: [v1], clientConfig: {service: {namespace: default, name: down}}, rules: [{apiGroups: [""], apiVersions: [v1], operations: ["*"], resources: [nodes, configmaps]}]}]}`)
	require.NoError(t, s.Stop())
	require.ErrorContains(t, newSite(t, options).Apply(t.Context(), []byte(settings)), "failed calling webhook")
}

func TestAFolderOfOtherFilesIsRefused(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "objects.jsonl.gz"), nil, 0o600))
	require.ErrorContains(t, sim.CheckDir(dir), "holds other files")
}
