package conformance

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-etcd/holdfast/sim"
)

// expanding creates a storage class of the simulator's driver with one parameter, and returns its name.
func expanding(w *world, parameter, value string) string {
	createClass(w, &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: w.name("class")}, Provisioner: sim.Provisioner, AllowVolumeExpansion: new(true), Parameters: map[string]string{parameter: value},
	})
	return w.name("class")
}

func requestSize(w *world, size string) {
	w.t.Helper()
	w.patchClaim("c", fmt.Sprintf(`{"spec":{"resources":{"requests":{"storage":%q}}}}`, size))
}

// awaitResize waits until the claim's capacity, allocation, step and conditions read as given.
func awaitResize(w *world, want string) *corev1.PersistentVolumeClaim {
	w.t.Helper()
	return until(w, w.claimAPI(), "c", "reads "+want, func(c *corev1.PersistentVolumeClaim) bool {
		words := []string{c.Status.Capacity.Storage().String(), c.Status.AllocatedResources.Storage().String(), string(c.Status.AllocatedResourceStatuses[corev1.ResourceStorage])}
		for _, condition := range c.Status.Conditions {
			words = append(words, string(condition.Type))
		}
		return strings.TrimSpace(strings.Join(words, " ")) == want
	})
}

func TestExpansionOnlineKeepsThePod(t *testing.T) {
	w := newWorld(t)
	volume := provision(w, "expandable", "1Mi").Spec.VolumeName
	requestSize(w, "2Mi")
	// A kubelet grows the file system at its next sync of the pod, which a change to the pod brings forward by up to a minute.
	w.awaitEventOn("c", "FileSystemResizeRequired", "")
	got(w.podAPI().Patch(w.ctx, "p", types.MergePatchType, []byte(`{"metadata":{"annotations":{"sync":"now"}}}`), metav1.PatchOptions{})).must(t)
	awaitResize(w, "2Mi 2Mi")
	same(t, "the volume's capacity", w.awaitVolume(volume, corev1.VolumeBound).Spec.Capacity.Storage().String(), "2Mi")
	same(t, "restartCount", firstStatus(w.awaitReady("p")).RestartCount, 0)
	w.awaitEventOn("c", "Resizing", "")
}

func TestExpansionRescuesAContainerOnAFullVolume(t *testing.T) {
	w := newWorld(t)
	w.createClaim(claimOf("c", "expandable", "1Mi"))
	pod := withClaim(w.pod("p", "fill=/data/f,2000000", "say=stored"), "c")
	pod.Spec.Containers[0].TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError
	w.start(pod)
	w.awaitPod("p", "fails for want of space", func(p *corev1.Pod) bool {
		last := firstStatus(p).LastTerminationState.Terminated
		return last != nil && last.ExitCode == 1 && strings.Contains(last.Message, "no space left on device")
	})
	requestSize(w, "4Mi")
	awaitResize(w, "4Mi 4Mi")
	w.awaitLog("p", "stored")
	w.awaitReady("p")
}

func TestExpansionOfAFileSystemWaitsForAPod(t *testing.T) {
	w := newWorld(t)
	bindClaim(w, claimOf("c", expanding(w, sim.ExpansionParameter, "online"), "1Mi"))
	requestSize(w, "2Mi")
	awaitResize(w, "1Mi 2Mi NodeResizePending Resizing FileSystemResizePending")
	w.start(withClaim(w.pod("p"), "c"))
	awaitResize(w, "2Mi 2Mi")
}

func TestExpansionOfflineWaitsForTheNextPod(t *testing.T) {
	w := newWorld(t)
	provision(w, expanding(w, sim.ExpansionParameter, "offline"), "1Mi")
	requestSize(w, "2Mi")
	const pending = "1Mi 2Mi NodeResizeInProgress Resizing FileSystemResizePending NodeResizeError"
	failure := awaitResize(w, pending).Status.Conditions[2].Message
	same(t, "whether the condition gives the driver's code: "+failure, strings.Contains(failure, "code = FailedPrecondition"), true)
	w.deletePod("p")
	untilGone(w, w.podAPI(), "p")
	awaitResize(w, pending)
	w.start(withClaim(w.pod("p"), "c"))
	awaitResize(w, "2Mi 2Mi")
}

func TestExpansionBySlowBackEndShowsItsProgress(t *testing.T) {
	w := newWorld(t)
	provision(w, expanding(w, sim.ExpansionParameter, "slow"), "1Mi")
	requestSize(w, "2Mi")
	w.awaitEventOn("c", "Resizing", "")
	awaitResize(w, "2Mi 2Mi")
}

func TestExpansionThatIsInfeasibleCanBeLowered(t *testing.T) {
	w := newWorld(t)
	provision(w, expanding(w, sim.MaxSizeParameter, "20Mi"), "12Mi")
	requestSize(w, "40Mi")
	failure := awaitResize(w, "12Mi 40Mi ControllerResizeInfeasible Resizing ControllerResizeError").Status.Conditions[1].Message
	same(t, "whether the condition gives the limit: "+failure, strings.Contains(failure, "20Mi"), true)
	w.awaitEventOn("c", "VolumeResizeFailed", "exceeds the maximum")
	requestSize(w, "20Mi")
	awaitResize(w, "20Mi 20Mi")
}

func TestExpansionThatFailsStaysInProgress(t *testing.T) {
	w := newWorld(t)
	bindClaim(w, claimOf("c", expanding(w, sim.ExpansionParameter, "error"), "1Mi"))
	requestSize(w, "2Mi")
	awaitResize(w, "1Mi 2Mi ControllerResizeInProgress Resizing ControllerResizeError")
	w.awaitEventOn("c", "VolumeResizeFailed", "the back end failed")
}

func TestExpansionWithNoResizerChangesNothing(t *testing.T) {
	w := newWorld(t)
	bindClaim(w, claimOf("c", expanding(w, sim.ExpansionParameter, "never"), "1Mi", corev1.ReadWriteMany))
	requestSize(w, "2Mi")
	w.awaitEventOn("c", "ExternalExpanding", "waiting for an external controller to expand this PVC")
	w.start(withClaim(w.pod("p"), "c"))
	w.awaitReady("p")
	awaitResize(w, "1Mi 0")
}

func TestExpansionOfAVolumeByHandIsFinishedByTheKubelet(t *testing.T) {
	w := newWorld(t)
	volume := provision(w, expanding(w, sim.ExpansionParameter, "never"), "1Mi").Spec.VolumeName
	requestSize(w, "2Mi")
	w.patchVolume(volume, `{"spec":{"capacity":{"storage":"2Mi"}}}`)
	awaitResize(w, "2Mi 0")
	w.awaitEventOn("c", "FileSystemResizeSuccessful", "")
}
