package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestProtectionHoldsAClaimForAScheduledPodOnly(t *testing.T) {
	w := newWorld(t)
	w.createClaim(claimOf("used", "expandable", "1Mi"))
	completed := withClaim(w.pod("completed", "exit=0"), "used")
	completed.Spec.RestartPolicy = corev1.RestartPolicyNever
	w.start(completed)
	w.createClaim(claimOf("wanted", "expandable", "1Mi"))
	unscheduled := withClaim(w.pod("unscheduled"), "wanted")
	unscheduled.Spec.NodeSelector = map[string]string{"example.com/missing": "yes"}
	w.start(unscheduled)
	w.awaitPhase("completed", corev1.PodSucceeded)

	w.deleteClaim("used")
	w.deleteClaim("wanted")
	untilGone(w, w.claimAPI(), "wanted")
	protected := w.awaitClaim("used", corev1.ClaimBound)
	same(t, "the finalizers", strings.Join(protected.Finalizers, " "), "kubernetes.io/pvc-protection")
	w.deletePod("completed")
	untilGone(w, w.claimAPI(), "used")
	untilGone(w, w.volumeAPI(), protected.Spec.VolumeName)
}

func TestProtectionHoldsABoundVolumeOnly(t *testing.T) {
	w := newWorld(t)
	offer(w, volumeOf(w, "bound", "1Gi"), volumeOf(w, "free", "2Gi"))
	w.deleteVolume(bindClaim(w, claimOf("c", staticClass(w), "1Gi")))
	w.deleteVolume(w.name("free"))
	untilGone(w, w.volumeAPI(), w.name("free"))
	same(t, "the finalizers", strings.Join(w.awaitVolume(w.name("bound"), corev1.VolumeBound).Finalizers, " "), "kubernetes.io/pv-protection")
	w.awaitClaim("c", corev1.ClaimBound)
	w.deleteClaim("c")
	untilGone(w, w.volumeAPI(), w.name("bound"))
}

func TestReclaimRetainKeepsTheDataForARescue(t *testing.T) {
	w := newWorld(t)
	old := provision(w, "retain", "1Mi", "write=/data/f,kept", "say=written")
	volume := old.Spec.VolumeName
	defer w.patchVolume(volume, `{"spec":{"persistentVolumeReclaimPolicy":"Delete"}}`)
	w.awaitLog("p", "written")
	w.deletePod("p")
	w.deleteClaim("c")
	same(t, "the released volume's claim", w.awaitVolume(volume, corev1.VolumeReleased).Spec.ClaimRef.UID, old.UID)

	again := claimOf("c", "retain", "1Mi")
	again.Spec.VolumeName = volume
	w.createClaim(again)
	w.awaitEventOn("c", "FailedBinding", "already bound to a different claim")
	w.patchVolume(volume, `{"spec":{"claimRef":{"uid":null}}}`)
	w.start(withClaim(w.pod("rescuer", "show=/data/f"), "c"))
	w.awaitLog("rescuer", "kept")
}

func TestReclaimDeleteIsHonoredThoughTheVolumeIsDeletedFirst(t *testing.T) {
	w := newWorld(t)
	volume := bindClaim(w, claimOf("c", "shared", "1Mi"))
	awaitFinalizer := func(want bool) {
		until(w, w.volumeAPI(), volume, fmt.Sprint("has the provisioner's finalizer: ", want), func(pv *corev1.PersistentVolume) bool {
			return slices.Contains(pv.Finalizers, "external-provisioner.volume.kubernetes.io/finalizer") == want
		})
	}
	awaitFinalizer(true)
	w.patchVolume(volume, `{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}`)
	awaitFinalizer(false)
	w.patchVolume(volume, `{"spec":{"persistentVolumeReclaimPolicy":"Delete"}}`)
	awaitFinalizer(true)
	w.deleteVolume(volume)
	w.deleteClaim("c")
	untilGone(w, w.volumeAPI(), volume)
}

func TestReclaimOffersAVolumeWhoseClaimRefIsCleared(t *testing.T) {
	w := newWorld(t)
	offer(w, volumeOf(w, "v", "1Gi"))
	volume := bindClaim(w, claimOf("c", staticClass(w), "1Gi"))
	w.deleteClaim("c")
	w.awaitVolume(volume, corev1.VolumeReleased)
	w.patchVolume(volume, `{"spec":{"claimRef":null}}`)
	w.awaitVolume(volume, corev1.VolumeAvailable)
	same(t, "the next claim's volume", bindClaim(w, claimOf("next", staticClass(w), "1Gi")), volume)
}

func TestReclaimDeleteFailsUnlessAProvisionerIsNamed(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"owned", "ownerless"} {
		pv := volumeOf(w, name, "1Gi")
		pv.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimDelete
		if name == "owned" {
			pv.Annotations = map[string]string{"pv.kubernetes.io/provisioned-by": "example.com/local"}
		}
		offer(w, pv)
		bindClaim(w, claimOf(name, staticClass(w), "1Gi"))
		w.deleteClaim(name)
		until(w, w.volumeAPI(), pv.Name, "is no longer bound", func(pv *corev1.PersistentVolume) bool { return pv.Status.Phase != corev1.VolumeBound })
	}
	message := w.awaitVolume(w.name("ownerless"), corev1.VolumeFailed).Status.Message
	same(t, "whether the message gives the cause: "+message, strings.Contains(message, "no volume plugin matched"), true)
	w.awaitVolume(w.name("owned"), corev1.VolumeReleased)
}

func TestClaimIsLostWithItsVolumeAndFoundAgain(t *testing.T) {
	w := newWorld(t)
	offer(w, volumeOf(w, "v", "1Gi"))
	volume := bindClaim(w, claimOf("c", staticClass(w), "1Gi"))
	w.deleteVolume(volume)
	w.patchVolume(volume, `{"metadata":{"finalizers":null}}`)
	lost := w.awaitClaim("c", corev1.ClaimLost)
	same(t, "volumeName", lost.Spec.VolumeName, volume)
	same(t, "the number of capacities", len(lost.Status.Capacity), 0)
	w.awaitEventOn("c", "ClaimLost", "")
	w.createVolume(volumeOf(w, "v", "1Gi"))
	same(t, "the capacity", w.awaitClaim("c", corev1.ClaimBound).Status.Capacity.Storage().String(), "1Gi")
}
