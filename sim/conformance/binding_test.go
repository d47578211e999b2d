package conformance

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const boundByController = "pv.kubernetes.io/bound-by-controller"

func delayStaticBinding(w *world) {
	createClass(w, &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: staticClass(w)}, Provisioner: "kubernetes.io/no-provisioner", VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	})
}

func TestBindingWithNoClassFindsNoVolume(t *testing.T) {
	w := newWorld(t)
	w.createClaim(claimOf("c", "", "999Ti"))
	w.awaitEventOn("c", "FailedBinding", "no persistent volumes available for this claim and no storage class is set")
}

func TestBindingNeedsNoClassObjectAndTakesALateVolume(t *testing.T) {
	w := newWorld(t)
	w.createClaim(claimOf("c", staticClass(w), "1Gi"))
	w.awaitEventOn("c", "ProvisioningFailed", "not found")
	w.createVolume(volumeOf(w, "late", "2Gi"))
	claim := w.awaitClaim("c", corev1.ClaimBound)
	pv := w.awaitVolume(w.name("late"), corev1.VolumeBound)
	same(t, "the claim's capacity", claim.Status.Capacity.Storage().String(), "2Gi")
	same(t, "the volume's claim", pv.Spec.ClaimRef.UID, claim.UID)
	same(t, "bind-completed", claim.Annotations["pv.kubernetes.io/bind-completed"], "yes")
	same(t, "the claim's mark", claim.Annotations[boundByController], "yes")
	same(t, "the volume's mark", pv.Annotations[boundByController], "yes")
}

func TestBindingTakesTheSmallestVolumeThatMatches(t *testing.T) {
	w := newWorld(t)
	labelled := volumeOf(w, "labelled", "9Gi")
	labelled.Labels = map[string]string{"tier": "gold"}
	offer(w, volumeOf(w, "large", "4Gi"), volumeOf(w, "fits", "2Gi"), volumeOf(w, "small", "1Gi"), labelled)
	choosy := claimOf("choosy", staticClass(w), "1Gi")
	choosy.Spec.Selector = &metav1.LabelSelector{MatchLabels: labelled.Labels}
	same(t, "the choosy claim's volume", bindClaim(w, choosy), w.name("labelled"))
	same(t, "the plain claim's volume", bindClaim(w, claimOf("plain", staticClass(w), "1500Mi")), w.name("fits"))
}

func TestBindingRanksAccessModesAboveSize(t *testing.T) {
	w := newWorld(t)
	offer(w, volumeOf(w, "both", "1Gi", corev1.ReadWriteOnce, corev1.ReadWriteMany), volumeOf(w, "once", "4Gi"))
	same(t, "the volume", bindClaim(w, claimOf("c", staticClass(w), "1Gi")), w.name("once"))
	w.createClaim(claimOf("reader", staticClass(w), "1Gi", corev1.ReadOnlyMany))
	w.awaitEventOn("reader", "ProvisioningFailed", "not found")
	w.awaitVolume(w.name("both"), corev1.VolumeAvailable)
}

func TestBindingPrefersAReservedVolumeOfAnyClass(t *testing.T) {
	w := newWorld(t)
	reserved := volumeOf(w, "reserved", "4Gi")
	reserved.Spec.StorageClassName, reserved.Spec.ClaimRef = w.name("other"), &corev1.ObjectReference{Namespace: w.ns, Name: "c"}
	offer(w, reserved, volumeOf(w, "free", "1Gi"))
	same(t, "the volume", bindClaim(w, claimOf("c", staticClass(w), "1Gi")), reserved.Name)
	same(t, "the volume's mark", w.awaitVolume(reserved.Name, corev1.VolumeBound).Annotations[boundByController], "")
}

func TestBindingReleasesAVolumeOfAnUnknownClaim(t *testing.T) {
	w := newWorld(t)
	pv := volumeOf(w, "v", "1Gi")
	pv.Spec.ClaimRef = &corev1.ObjectReference{Namespace: w.ns, Name: "c", UID: "00000000-0000-0000-0000-000000000000"}
	w.createVolume(pv)
	w.awaitVolume(pv.Name, corev1.VolumeReleased)
}

func TestBindingToANamedVolume(t *testing.T) {
	w := newWorld(t)
	delayStaticBinding(w)
	offer(w, volumeOf(w, "v", "1Gi"))
	named := func(name, size string) *corev1.PersistentVolumeClaim {
		claim := claimOf(name, staticClass(w), size)
		claim.Spec.VolumeName = w.name("v")
		return claim
	}
	w.createClaim(named("large", "2Gi"))
	w.awaitEventOn("large", "VolumeMismatch", "requested PV is too small")
	bindClaim(w, named("first", "1Gi"))
	same(t, "the claim's mark", w.awaitClaim("first", corev1.ClaimBound).Annotations[boundByController], "")
	w.createClaim(named("second", "1Gi"))
	w.awaitEventOn("second", "FailedBinding", "already bound to a different claim")
	w.awaitClaim("second", corev1.ClaimPending)
}

func TestBindingAtFirstUseTakesTheSmallestVolumeOnThePodsNode(t *testing.T) {
	w := newWorld(t)
	delayStaticBinding(w)
	nodes := w.workers()
	elsewhere := volumeOf(w, "elsewhere", "1Gi")
	elsewhere.Spec.NodeAffinity = onNode(nodes[1])
	offer(w, elsewhere, volumeOf(w, "large", "4Gi"), volumeOf(w, "fits", "2Gi"))
	for name, node := range map[string]string{"served": nodes[0], "stranded": nodes[2]} {
		w.createClaim(claimOf(name, staticClass(w), "1Gi"))
		w.awaitEventOn(name, "WaitForFirstConsumer", "")
		pod := withClaim(w.pod(name), name)
		pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: node}
		w.start(pod)
	}
	same(t, "the volume", w.awaitClaim("served", corev1.ClaimBound).Spec.VolumeName, w.name("fits"))
	w.awaitUnschedulable("stranded", "didn't find available persistent volumes to bind")
	w.awaitEventOn("served", "FailedMount", "does not exist")
}

func TestBindingRacesTheDeletionOfAVolume(t *testing.T) {
	w := newWorld(t)
	doomed := volumeOf(w, "doomed", "1Gi")
	doomed.Finalizers = []string{"example.com/keep"}
	offer(w, doomed, volumeOf(w, "sound", "2Gi"))
	defer w.patchVolume(doomed.Name, `{"metadata":{"finalizers":null}}`)
	w.deleteVolume(doomed.Name)
	until(w, w.volumeAPI(), doomed.Name, "loses its protection", func(pv *corev1.PersistentVolume) bool { return len(pv.Finalizers) == 1 })
	seen := w.awaitVolume(w.name("sound"), corev1.VolumeAvailable)
	same(t, "the volume", bindClaim(w, claimOf("c", staticClass(w), "1Gi")), seen.Name)
	err := w.volumeAPI().Delete(w.ctx, seen.Name, *metav1.NewRVDeletionPrecondition(seen.ResourceVersion))
	refused(t, err, metav1.StatusReasonConflict, "")
}
