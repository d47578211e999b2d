package conformance

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const boundByController = "pv.kubernetes.io/bound-by-controller"

func (w *world) delayStaticBinding() {
	w.createClass(&storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: w.static()}, Provisioner: "kubernetes.io/no-provisioner", VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	})
}

func TestBindingWithNoClassFindsNoVolume(t *testing.T) {
	w := newWorld(t)
	w.createClaim(claimOf("c", "", "999Ti"))
	w.awaitEventOn("c", "FailedBinding", "no persistent volumes available for this claim and no storage class is set")
}

func TestBindingNeedsNoClassObjectAndTakesALateVolume(t *testing.T) {
	w := newWorld(t)
	w.createClaim(claimOf("c", w.static(), "1Gi"))
	w.awaitEventOn("c", "ProvisioningFailed", "not found")
	w.createVolume(w.volumeOf("late", "2Gi"))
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
	labelled := w.volumeOf("labelled", "9Gi")
	labelled.Labels = map[string]string{"tier": "gold"}
	w.offer(w.volumeOf("large", "4Gi"), w.volumeOf("fits", "2Gi"), w.volumeOf("small", "1Gi"), labelled)
	choosy := claimOf("choosy", w.static(), "1Gi")
	choosy.Spec.Selector = &metav1.LabelSelector{MatchLabels: labelled.Labels}
	same(t, "the choosy claim's volume", w.bind(choosy), w.name("labelled"))
	same(t, "the plain claim's volume", w.bind(claimOf("plain", w.static(), "1500Mi")), w.name("fits"))
}

func TestBindingRanksAccessModesAboveSize(t *testing.T) {
	w := newWorld(t)
	w.offer(w.volumeOf("both", "1Gi", corev1.ReadWriteOnce, corev1.ReadWriteMany), w.volumeOf("once", "4Gi"))
	same(t, "the volume", w.bind(claimOf("c", w.static(), "1Gi")), w.name("once"))
	w.createClaim(claimOf("reader", w.static(), "1Gi", corev1.ReadOnlyMany))
	w.awaitEventOn("reader", "ProvisioningFailed", "not found")
	w.awaitVolume(w.name("both"), corev1.VolumeAvailable)
}

func TestBindingPrefersAReservedVolumeOfAnyClass(t *testing.T) {
	w := newWorld(t)
	reserved := w.volumeOf("reserved", "4Gi")
	reserved.Spec.StorageClassName, reserved.Spec.ClaimRef = w.name("other"), &corev1.ObjectReference{Namespace: w.ns, Name: "c"}
	w.offer(reserved, w.volumeOf("free", "1Gi"))
	same(t, "the volume", w.bind(claimOf("c", w.static(), "1Gi")), reserved.Name)
	same(t, "the volume's mark", w.awaitVolume(reserved.Name, corev1.VolumeBound).Annotations[boundByController], "")
}

func TestBindingReleasesAVolumeOfAnUnknownClaim(t *testing.T) {
	w := newWorld(t)
	pv := w.volumeOf("v", "1Gi")
	pv.Spec.ClaimRef = &corev1.ObjectReference{Namespace: w.ns, Name: "c", UID: "00000000-0000-0000-0000-000000000000"}
	w.createVolume(pv)
	w.awaitVolume(pv.Name, corev1.VolumeReleased)
}

func TestBindingToANamedVolume(t *testing.T) {
	w := newWorld(t)
	w.delayStaticBinding()
	w.offer(w.volumeOf("v", "1Gi"))
	named := func(name, size string) *corev1.PersistentVolumeClaim {
		claim := claimOf(name, w.static(), size)
		claim.Spec.VolumeName = w.name("v")
		return claim
	}
	w.createClaim(named("large", "2Gi"))
	w.awaitEventOn("large", "VolumeMismatch", "requested PV is too small")
	w.bind(named("first", "1Gi"))
	same(t, "the claim's mark", w.awaitClaim("first", corev1.ClaimBound).Annotations[boundByController], "")
	w.createClaim(named("second", "1Gi"))
	w.awaitEventOn("second", "FailedBinding", "already bound to a different claim")
	w.awaitClaim("second", corev1.ClaimPending)
}

func TestBindingAtFirstUseTakesTheSmallestVolumeOnThePodsNode(t *testing.T) {
	w := newWorld(t)
	w.delayStaticBinding()
	nodes := w.workers()
	elsewhere := w.volumeOf("elsewhere", "1Gi")
	elsewhere.Spec.NodeAffinity = onNode(nodes[1])
	w.offer(elsewhere, w.volumeOf("large", "4Gi"), w.volumeOf("fits", "2Gi"))
	for name, node := range map[string]string{"served": nodes[0], "stranded": nodes[2]} {
		w.createClaim(claimOf(name, w.static(), "1Gi"))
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
	doomed := w.volumeOf("doomed", "1Gi")
	doomed.Finalizers = []string{"example.com/keep"}
	w.offer(doomed, w.volumeOf("sound", "2Gi"))
	defer w.patchVolume(doomed.Name, `{"metadata":{"finalizers":null}}`)
	w.deleteVolume(doomed.Name)
	until(w, w.volumeAPI(), doomed.Name, "loses its protection", func(pv *corev1.PersistentVolume) bool { return len(pv.Finalizers) == 1 })
	seen := w.awaitVolume(w.name("sound"), corev1.VolumeAvailable)
	same(t, "the volume", w.bind(claimOf("c", w.static(), "1Gi")), seen.Name)
	err := w.volumeAPI().Delete(w.ctx, seen.Name, *metav1.NewRVDeletionPrecondition(seen.ResourceVersion))
	refused(t, err, metav1.StatusReasonConflict, "")
}
