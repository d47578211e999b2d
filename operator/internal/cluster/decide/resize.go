package decide

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

// annotationRequested holds the time of the last request for a size, so that a silent resizer can be noticed.
const annotationRequested = "etcd.holdfast.dev/resize-requested"

// A resizer that has answered gets this many times the patience to finish.
const slowResizer = 15

// grow works on the first claim that is too small, so that a failing back end shows before the others are touched.
// It is true when none is left.
func (d *decider) grow(want resource.Quantity) bool {
	m := d.first(func(m *member) bool { return d.tooSmall(m, want) })
	d.endDetach(m, want)
	if m == nil {
		return true
	}
	g := growth{claim: m.claim, want: want, user: m, instead: "or set storage.changePolicy to Replace"}
	g.back = "set volumeSize back to " + d.record.Applied.Storage.VolumeSize.String()
	if want.Cmp(*d.record.Applied.Storage.VolumeSize) == 0 {
		g.back = "run `kubectl holdfast replace " + m.name + "`"
	}
	d.working.offer(reasonResizing, "Growing claim %s from %s to %s. %s", m.claim.Name, new(capacity(m.claim)), &want, othersWait)
	d.resizeBlocked = d.growClaim(g)
	return false
}

// growth is one claim that is too small.
type growth struct {
	claim *corev1.PersistentVolumeClaim
	want  resource.Quantity
	// user is the member that has the claim mounted. A claim with none is attached only for the time of a Job.
	user *member
	// back and instead are the ways out: to give up, and to do without an expansion.
	back, instead string
}

// growClaim takes the next step, or says what stands in the way.
func (d *decider) growClaim(g growth) (blocked note) {
	claim, want, m := g.claim, g.want, g.user
	have, asked := capacity(claim), requested(claim)
	block := func(reason, cause, wayOut string) {
		blocked = notef(reason, "Claim %s cannot grow from %s to %s: %s. %s", claim.Name, &have, &want, cause, wayOut)
	}
	since, _ := time.Parse(time.RFC3339Nano, claim.Annotations[annotationRequested])
	failure := resizeError(claim)

	switch refusal := d.refusalOf(claim); {
	case asked.Cmp(want) < 0 && !d.expandable(claim):
		block(reasonCannotExpand, "class \""+classOf(claim)+"\" does not allow expansion", "Set allowVolumeExpansion on the class, or "+g.back+", "+g.instead)
	case refusal != "":
		block(reasonPatchRefused, refusal, "Remove the cause, or "+g.back)
	case asked.Cmp(want) < 0, since.IsZero():
		d.request(claim, max(asked.Value(), want.Value()), want)
	case m != nil && d.needsDetach(m, since) && d.detach(m, want):
	case asked.Cmp(want) > 0 && failure != "":
		d.request(claim, want.Value(), want)
	case failure != "" && !staleFailure(claim):
		block(reasonBackendFailed, failure, "Mend the storage back end, or ask for a smaller size, or "+g.back)
	case !resizerAnswered(claim) && d.Now.Sub(since) > d.StallTimeout, d.Now.Sub(since) > slowResizer*d.StallTimeout:
		block(reasonResizerSilent, "no resizer has finished the request", "See that the resizer of class \""+classOf(claim)+"\" runs, or "+g.back)
	case m != nil && awaitsNode(claim) && m.present():
		// The kubelet grows the file system at its next look at the pod.
		d.refreshNowAndThen(m)
	}
	return blocked
}

// tooSmall leaves out claims that cannot grow now: they get their turn once they are bound and in use.
func (d *decider) tooSmall(m *member, want resource.Quantity) bool {
	inUse := m.ordinal < d.record.Size || d.seated(m)
	if m.claim == nil || !inUse || m.claim.DeletionTimestamp != nil || m.claim.Status.Phase != corev1.ClaimBound || d.oldClaim(m) {
		return false
	}
	have, asked := capacity(m.claim), requested(m.claim)
	// With no pod, the volume has grown as far as it can. The file system follows at the next mount.
	grownOffline := d.record.Size == 0 && awaitsNode(m.claim) && asked.Cmp(want) >= 0
	return have.Cmp(want) < 0 && !grownOffline
}

func (d *decider) request(claim *corev1.PersistentVolumeClaim, size int64, want resource.Quantity) {
	next := claim.DeepCopy()
	if size == want.Value() {
		next.Spec.Resources.Requests[corev1.ResourceStorage] = want
	}
	metav1.SetMetaDataAnnotation(&next.ObjectMeta, annotationRequested, d.Now.UTC().Format(time.RFC3339Nano))
	d.announce(notef("ClaimGrowing", "Asked for claim %s to grow to %s", claim.Name, &want), action.Patch{From: claim, To: next})
}

func (d *decider) refusalOf(claim *corev1.PersistentVolumeClaim) string {
	for _, r := range d.Refusals {
		if patch, ok := r.Action.(action.Patch); ok && patch.From.GetUID() == claim.UID {
			return r.Cause
		}
	}
	return ""
}

func (d *decider) expandable(claim *corev1.PersistentVolumeClaim) bool {
	class := d.Classes[classOf(claim)]
	return class != nil && class.AllowVolumeExpansion != nil && *class.AllowVolumeExpansion
}

func (d *decider) anyCannotExpand(want resource.Quantity) bool {
	return d.any(func(m *member) bool { return d.tooSmall(m, want) && !d.expandable(m.claim) })
}

func classOf(claim *corev1.PersistentVolumeClaim) string {
	return *cmp.Or(claim.Spec.StorageClassName, new(""))
}

func requested(claim *corev1.PersistentVolumeClaim) resource.Quantity {
	return claim.Spec.Resources.Requests[corev1.ResourceStorage]
}

func capacity(claim *corev1.PersistentVolumeClaim) resource.Quantity {
	return claim.Status.Capacity[corev1.ResourceStorage]
}

// resizeError is the back end's reason for a failed expansion, or empty.
func resizeError(claim *corev1.PersistentVolumeClaim) string {
	for _, c := range claim.Status.Conditions {
		if c.Type == corev1.PersistentVolumeClaimControllerResizeError || c.Type == corev1.PersistentVolumeClaimNodeResizeError {
			return cmp.Or(kube.Truncate(c.Message), string(c.Type))
		}
	}
	switch state := claim.Status.AllocatedResourceStatuses[corev1.ResourceStorage]; state {
	case corev1.PersistentVolumeClaimControllerResizeInfeasible, corev1.PersistentVolumeClaimNodeResizeInfeasible:
		return string(state)
	}
	return ""
}

// staleFailure is a failure of an earlier request: a new one does not itself clear the claim's conditions.
func staleFailure(claim *corev1.PersistentVolumeClaim) bool {
	allocated, ok := claim.Status.AllocatedResources[corev1.ResourceStorage]
	return ok && allocated.Cmp(requested(claim)) != 0
}

func resizerAnswered(claim *corev1.PersistentVolumeClaim) bool {
	return hasCondition(claim, corev1.PersistentVolumeClaimResizing) && resizeError(claim) == "" || awaitsNode(claim)
}

func awaitsNode(claim *corev1.PersistentVolumeClaim) bool {
	return hasCondition(claim, corev1.PersistentVolumeClaimFileSystemResizePending)
}

func hasCondition(claim *corev1.PersistentVolumeClaim, kind corev1.PersistentVolumeClaimConditionType) bool {
	for _, c := range claim.Status.Conditions {
		if c.Type == kind && c.Status == corev1.ConditionTrue {
			return true
		}
	}
	return false
}
