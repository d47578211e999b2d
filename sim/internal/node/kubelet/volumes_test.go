package kubelet_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	clienttesting "k8s.io/client-go/testing"

	"github.com/holdfast-etcd/holdfast/sim"
)

const localVolume = `{apiVersion: v1, kind: PersistentVolume, metadata: {name: v}, spec: {
  storageClassName: local, accessModes: [ReadWriteOnce], capacity: {storage: 1Mi}, local: {path: /mnt/disk},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-2]}]}]}}}}`

func (w world) volume() string {
	pv, err := w.core.PersistentVolumes().Get(w.t.Context(), "v", metav1.GetOptions{})
	if err != nil {
		return err.Error()
	}
	return string(pv.Status.Phase)
}

func exists(name string) func() string {
	return func() string {
		_, err := os.Stat(name)
		return fmt.Sprint(err == nil)
	}
}

func TestALocalVolumeIsAFolderOfItsNode(t *testing.T) {
	w := start(t, sim.Options{})
	w.apply(localVolume)
	w.claim("c", "local", "ReadWriteOnce")
	w.podOn("p", "", "persistentVolumeClaim: {claimName: c}", "'write=/v/f,x'")
	w.await(w.events, `path "/mnt/disk" does not exist`)
	w.must(os.MkdirAll(w.NodePath("node-2", "/mnt/disk"), 0o755))
	dir, err := w.VolumePath("v")
	w.must(err)
	w.await(exists(filepath.Join(dir, "f")), "true")
	_, err = w.FillVolume("v")
	w.refused(err, "no capacity to fill")
}

func TestAnExportIsTheSameOnEveryNode(t *testing.T) {
	w := start(t, sim.Options{})
	w.podOn("writer", "node-1", "nfs: {server: files, path: /export/sub}", "'write=/v/f,shared'")
	w.podOn("reader", "node-2", "nfs: {server: files, path: /export}", "watch=/v/sub/f")
	w.await(w.log("reader"), "/v/sub/f: shared")
	w.podOn("stranger", "node-1", "nfs: {server: other, path: /export}", "list=/v")
	w.await(w.log("stranger"), "[]")
}

func TestALinkOnANodeStaysOnThatNode(t *testing.T) {
	w := start(t, sim.Options{})
	outside := t.TempDir()
	w.must(os.MkdirAll(w.NodePath("node-1", "/"), 0o755))
	w.must(os.Symlink(outside, filepath.Join(w.NodePath("node-1", "/"), "link")))
	w.podOn("p", "node-1", "hostPath: {path: /link}", "'write=/v/f,x', say=written")
	w.await(w.log("p"), "written")
	if exists(filepath.Join(outside, "f"))() == "true" || exists(filepath.Join(w.Dir(), "nodes", "node-1", outside, "f"))() == "false" {
		t.Error("the link led out of the node")
	}
}

func TestWhatIsNotSimulatedSaysSo(t *testing.T) {
	w := start(t, sim.Options{})
	w.podOn("p", "node-1", "iscsi: {targetPortal: portal, iqn: 'iqn.2001-04.com.example:disk', lun: 0}", "")
	w.apply("{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: odd}, provisioner: %s, parameters: {%s: sometimes}}", sim.Provisioner, sim.ExpansionParameter)
	w.claim("c", "odd", "ReadWriteOnce")
	w.await(w.events, `MountVolume.SetUp failed for volume "v" : its source is not simulated`, `is "sometimes": use one of [online offline slow never error]`)
}

func TestAProjectedVolumeHasTheServiceAccountsToken(t *testing.T) {
	w := start(t, sim.Options{})
	w.podOn("p", "node-1", "projected: {sources: [{serviceAccountToken: {path: a/token}}, {configMap: {name: missing, optional: true}}]}", "show=/v/a/token")
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: strings.TrimSpace(w.await(w.log("p"), ".", "\n"))}}
	review, err := kubernetes.NewForConfigOrDie(w.Config()).AuthenticationV1().TokenReviews().Create(t.Context(), review, metav1.CreateOptions{})
	require.NoError(t, err)
	require.Equal(t, "system:serviceaccount:default:default", review.Status.User.Username)
}

func TestAFullVolumeIsFreedAndThenDeletedWithItsClaim(t *testing.T) {
	w := start(t, sim.Options{})
	w.claim("c", "shared", "ReadWriteMany")
	volume := w.awaitBound("c")
	free, err := w.FillVolume(volume)
	w.must(err)
	w.podOn("p", "node-1", "persistentVolumeClaim: {claimName: c}", "'write=/v/f,x'")
	w.await(w.log("p"), "write /v: no space left on device")
	free()
	dir := filepath.Join(w.Dir(), "volumes", volume)
	w.await(exists(filepath.Join(dir, "f")), "true")
	w.deletePod("p", 30)
	w.must(w.core.PersistentVolumeClaims("default").Delete(t.Context(), "c", metav1.DeleteOptions{}))
	w.await(exists(dir), "false")
}

func TestAClaimTakesADefaultClassThatComesLater(t *testing.T) {
	w := start(t, sim.Options{})
	const class = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: %s, annotations: {storageclass.kubernetes.io/is-default-class: '%t'}}, provisioner: %s}"
	w.apply(class, "standard", false, sim.Provisioner)
	w.claim("c", "null", "ReadWriteOnce")
	w.await(w.events, "no storage class is set")
	w.apply(class, "later", true, sim.Provisioner)
	w.awaitBound("c")
}

// The volume is protected only from the binder's second write on.
func TestAVolumeIsDeletedBetweenTheBindersWrites(t *testing.T) {
	for blocked, want := range map[int32]struct{ volume, claim string }{
		1: {"not found", "Pending"}, 2: {"not found", "Pending"}, 3: {"Bound", "Bound v"}, 4: {"Bound", "Bound v"},
	} {
		t.Run(fmt.Sprint("before write ", blocked), func(t *testing.T) {
			w := start(t, sim.Options{})
			w.apply(localVolume)
			w.await(w.volume, "Available")
			var writes atomic.Int32
			reached, resume := make(chan struct{}), make(chan struct{})
			release := sync.OnceFunc(func() { close(resume) })
			defer release()
			w.PrependUserReactor(sim.PersistentVolumes.User(), "update", "*", func(clienttesting.Action) (bool, runtime.Object, error) {
				if writes.Add(1) == blocked {
					close(reached)
					<-resume
				}
				return false, nil, nil
			})
			w.claim("c", "local", "ReadWriteOnce")
			<-reached
			w.must(w.core.PersistentVolumes().Delete(t.Context(), "v", metav1.DeleteOptions{}))
			w.await(w.volume, want.volume)
			release()
			if want.claim == "Pending" {
				w.await(w.events, "c ProvisioningFailed")
			}
			w.await(w.binding("c"), want.claim)
			w.await(w.volume, want.volume)
		})
	}
}
