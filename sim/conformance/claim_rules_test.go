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

func claimObjects(w *world) objects {
	return coreObjects(w, "persistentvolumeclaims", "PersistentVolumeClaim")
}

// askFor patches the request of the claim "c".
func askFor(w *world, size string, options metav1.PatchOptions) result[*corev1.PersistentVolumeClaim] {
	return got(w.claimAPI().Patch(w.ctx, "c", types.MergePatchType, []byte(`{"spec":{"resources":{"requests":{"storage":"`+size+`"}}}}`), options))
}

// bindStatically binds the claim "c" to a volume of 1Gi.
func bindStatically(w *world) {
	w.t.Helper()
	offer(w, volumeOf(w, "v", "1Gi"))
	bindClaim(w, claimOf("c", staticClass(w), "1Gi"))
}

// allowExpansion creates the class of bindStatically, and waits until admission knows it.
func allowExpansion(w *world) {
	w.t.Helper()
	createClass(w, &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: staticClass(w)}, Provisioner: "example.com/none", AllowVolumeExpansion: new(true)})
	w.eventually("growth is admitted", func() error { return askFor(w, "2Gi", metav1.PatchOptions{DryRun: dryRun}).err })
}

func TestClaimWithNoClassGetsTheDefaultButAnEmptyOneStays(t *testing.T) {
	w := newWorld(t)
	claim := claimOf("none", "", "1Mi")
	claim.Spec.StorageClassName = nil
	created := got(w.claimAPI().Create(w.ctx, claim, metav1.CreateOptions{})).must(t)
	same(t, "class and finalizers", []any{*created.Spec.StorageClassName, created.Finalizers}, []any{"standard", []string{"kubernetes.io/pvc-protection"}})
	same(t, "an empty class", *got(w.claimAPI().Create(w.ctx, claimOf("empty", "", "1Ti"), metav1.CreateOptions{})).must(t).Spec.StorageClassName, "")
	claimObjects(w).patch("empty", `{"spec":{"storageClassName":"standard"}}`).refused(t, metav1.StatusReasonInvalid, frozenClaim)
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
	askFor(w, "2Gi", metav1.PatchOptions{}).refused(t, metav1.StatusReasonInvalid, frozenClaim)
}

func TestBoundClaimGrowsOnlyIfItsClassAllows(t *testing.T) {
	w := newWorld(t)
	bindStatically(w)
	claimObjects(w).patch("c", `{"spec":{"storageClassName":"standard"}}`).refused(t, metav1.StatusReasonInvalid, frozenClaim)
	claimObjects(w).patch("c", `{"spec":{"resources":{"limits":{"storage":"5Gi"}}}}`).refused(t, metav1.StatusReasonInvalid, frozenClaim)
	for _, options := range []metav1.PatchOptions{{}, {DryRun: dryRun}} {
		askFor(w, "2Gi", options).refused(t, metav1.StatusReasonForbidden, "only dynamically provisioned pvc can be resized")
	}
	allowExpansion(w)
	askFor(w, "2Gi", metav1.PatchOptions{}).must(t)
}

func TestClaimCanBeLoweredOnlyToAboveItsCapacity(t *testing.T) {
	w := newWorld(t)
	bindStatically(w)
	allowExpansion(w)
	for _, size := range []string{"10Gi", "5Gi", "1025Mi"} {
		askFor(w, size, metav1.PatchOptions{}).must(t)
	}
	askFor(w, "1Gi", metav1.PatchOptions{}).refused(t, metav1.StatusReasonInvalid, "field can not be less than status.capacity")
}

func TestClaimTakesOnlyKnownResizeStates(t *testing.T) {
	w := newWorld(t)
	bindStatically(w)
	for state, valid := range map[string]bool{"ControllerResizeInfeasible": true, "NodeResizePending": true, "ControllerResizeFailed": false} {
		err := claimObjects(w).patch("c", `{"status":{"allocatedResourceStatuses":{"storage":"`+state+`"}}}`, "status").err
		if valid && err != nil || !valid && !apierrors.IsInvalid(err) {
			t.Errorf("%s: valid is %v, but the error is %v", state, valid, err)
		}
	}
}
