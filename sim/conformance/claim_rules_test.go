package conformance

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const frozenClaim = "spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims"

func (w *world) claimObjects() objects {
	return w.core("persistentvolumeclaims", "PersistentVolumeClaim")
}

// askFor patches the request of the claim "c".
func (w *world) askFor(size string, options metav1.PatchOptions) result[*corev1.PersistentVolumeClaim] {
	return got(w.claimAPI().Patch(w.ctx, "c", types.MergePatchType, []byte(`{"spec":{"resources":{"requests":{"storage":"`+size+`"}}}}`), options))
}

// bindStatically binds the claim "c" to a volume of 1Gi.
func (w *world) bindStatically() {
	w.t.Helper()
	w.offer(w.volumeOf("v", "1Gi"))
	w.bind(claimOf("c", w.static(), "1Gi"))
}

// allowExpansion creates the class of bindStatically, and waits until admission knows it.
func (w *world) allowExpansion() {
	w.t.Helper()
	w.createClass(&storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: w.static()}, Provisioner: "example.com/none", AllowVolumeExpansion: new(true)})
	w.eventually("growth is admitted", func() error { return w.askFor("2Gi", metav1.PatchOptions{DryRun: dryRun}).err })
}

func TestClaimWithNoClassGetsTheDefaultButAnEmptyOneStays(t *testing.T) {
	w := newWorld(t)
	claim := claimOf("none", "", "1Mi")
	claim.Spec.StorageClassName = nil
	created := got(w.claimAPI().Create(w.ctx, claim, metav1.CreateOptions{})).must(t)
	same(t, "class and finalizers", []any{*created.Spec.StorageClassName, created.Finalizers}, []any{"standard", []string{"kubernetes.io/pvc-protection"}})
	same(t, "an empty class", *got(w.claimAPI().Create(w.ctx, claimOf("empty", "", "1Ti"), metav1.CreateOptions{})).must(t).Spec.StorageClassName, "")
	w.claimObjects().patch("empty", `{"spec":{"storageClassName":"standard"}}`).refused(t, metav1.StatusReasonInvalid, frozenClaim)
}

func TestClaimValidation(t *testing.T) {
	w := newWorld(t)
	create := func(claim *corev1.PersistentVolumeClaim) result[*corev1.PersistentVolumeClaim] {
		return got(w.claimAPI().Create(w.ctx, claim, metav1.CreateOptions{DryRun: dryRun}))
	}
	create(claimOf("c", "standard", "0")).refused(t, metav1.StatusReasonInvalid, "must be greater than zero")
	create(claimOf("c", "standard", "1Gi", corev1.ReadWriteOncePod, corev1.ReadWriteOnce)).refused(t, metav1.StatusReasonInvalid, "may not use ReadWriteOncePod with other access modes")
	limited := claimOf("c", "standard", "2Gi")
	limited.Spec.Resources.Limits = storageOf("1Gi")
	create(limited).must(t)
}

func TestUnboundClaimCannotChangeItsSize(t *testing.T) {
	w := newWorld(t)
	w.createClaim(claimOf("c", "standard", "1Gi"))
	w.askFor("2Gi", metav1.PatchOptions{}).refused(t, metav1.StatusReasonInvalid, frozenClaim)
}

func TestBoundClaimGrowsOnlyIfItsClassAllows(t *testing.T) {
	w := newWorld(t)
	w.bindStatically()
	w.claimObjects().patch("c", `{"spec":{"storageClassName":"standard"}}`).refused(t, metav1.StatusReasonInvalid, frozenClaim)
	w.claimObjects().patch("c", `{"spec":{"resources":{"limits":{"storage":"5Gi"}}}}`).refused(t, metav1.StatusReasonInvalid, frozenClaim)
	for _, options := range []metav1.PatchOptions{{}, {DryRun: dryRun}} {
		w.askFor("2Gi", options).refused(t, metav1.StatusReasonForbidden, "only dynamically provisioned pvc can be resized")
	}
	w.allowExpansion()
	w.askFor("2Gi", metav1.PatchOptions{}).must(t)
}

func TestClaimCanBeLoweredOnlyToAboveItsCapacity(t *testing.T) {
	w := newWorld(t)
	w.bindStatically()
	w.allowExpansion()
	for _, size := range []string{"10Gi", "5Gi", "1025Mi"} {
		w.askFor(size, metav1.PatchOptions{}).must(t)
	}
	w.askFor("1Gi", metav1.PatchOptions{}).refused(t, metav1.StatusReasonInvalid, "field can not be less than status.capacity")
}

func TestClaimTakesOnlyKnownResizeStates(t *testing.T) {
	w := newWorld(t)
	w.bindStatically()
	for state, valid := range map[string]bool{"ControllerResizeInfeasible": true, "NodeResizePending": true, "ControllerResizeFailed": false} {
		err := w.claimObjects().patch("c", `{"status":{"allocatedResourceStatuses":{"storage":"`+state+`"}}}`, "status").err
		if valid && err != nil || !valid && !apierrors.IsInvalid(err) {
			t.Errorf("%s: valid is %v, but the error is %v", state, valid, err)
		}
	}
}
