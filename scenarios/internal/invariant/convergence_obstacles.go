package invariant

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/history"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
)

// replacementReasons are the status reasons that a member passes through while its pod is replaced.
var replacementReasons = []string{"Stopping", "PodMissing", "Starting"}

// transientReasons are the status reasons of a member that is only starting or stopping. They never excuse a cluster
// from reaching its spec.
var transientReasons = slices.Concat(replacementReasons, []string{"NotServing"})

// obstacle returns the reason of the first status condition that says the cluster is blocked by a problem which the
// scenario has caused, or "" if there is none.
func (e finalState) obstacle() string {
	conditions := e.object.Status.Conditions
	for _, c := range conditions {
		blocked := c.Status == metav1.ConditionTrue && c.Type != v1alpha1.ConditionReady
		if c.Type == v1alpha1.ConditionProgressing {
			blocked = c.Status == metav1.ConditionFalse && c.Reason != "Reconciled"
		}
		// A failed backup or a blocked resize is no excuse for members that do not serve.
		beside := c.Type == v1alpha1.ConditionBackupFailed || c.Type == v1alpha1.ConditionResizeBlocked
		unready := slices.Contains([]string{"WaitingForMembers", "MembersDown", "DataLost"}, history.ReasonOf(conditions, v1alpha1.ConditionReady))
		if blocked && c.Message != "" && (!beside || !unready) && !slices.Contains(transientReasons, c.Reason) && e.caused(c) {
			return c.Reason
		}
	}
	return ""
}

// workBesideObstacle describes work that the operator must still finish although the cluster cannot reach its spec:
// running Jobs, expanding claims, taking up new claims and pods, replacing a user's Secret, and getting its latest
// ConfigMap (the plan) to the pods. It returns "" if there is none, or once the wait has timed out, since the work is then
// assumed to be blocked too.
func (e finalState) workBesideObstacle(obstacle string) string {
	conditions, members := e.object.Status.Conditions, e.object.Status.Members
	replaced := slices.IndexFunc(members, e.podBeingReplaced)
	switch {
	case e.TimedOut:
		return ""
	case e.object.DeletionTimestamp != nil:
		return e.repairBesideDeletion()
	case replaced >= 0:
		return "pod " + members[replaced].Name + " is still being replaced"
	case e.Reading != nil && len(e.Reading.AwaitingPlan) > 0:
		return "the plan has not reached " + slices.Min(e.Reading.AwaitingPlan)
	case history.ReasonOf(conditions, v1alpha1.ConditionProgressing) == "Resizing":
		return "its claims are still growing"
	case obstacle != "ClaimPending" && slices.ContainsFunc(e.ownClaims(), beingProvisioned):
		return "a claim is still being provisioned"
	case e.userWithoutSecret() != "":
		return e.userWithoutSecret()
	case meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionBackupFailed) || e.restoring():
		// After a failed backup or restore, the Jobs are the operator's retries, and so are not waited for.
		return ""
	}
	return e.remainingJob()
}

// podBeingReplaced reports whether a member's pod is stopping, or its successor has yet to start. The reason alone
// does not tell, since an agent that may not start etcd says Starting for as long as the obstacle lasts.
func (e finalState) podBeingReplaced(m v1alpha1.MemberStatus) bool {
	return slices.Contains(replacementReasons, m.Reason) && !slices.ContainsFunc(recorder.Existing[*corev1.Pod](e.changes), func(pod *corev1.Pod) bool {
		return pod.Name == m.Name && pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodPending
	})
}

// beingProvisioned reports whether the scheduler has asked for a claim's volume, and the claim is not bound yet.
func beingProvisioned(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Status.Phase == corev1.ClaimPending && claim.Annotations["volume.kubernetes.io/selected-node"] != ""
}

// repairBesideDeletion describes a repair of members that is under way while the EtcdCluster's deletion is blocked, or
// returns "". The check waits for such a repair, since the members must keep serving meanwhile.
func (e finalState) repairBesideDeletion() string {
	serving := slices.ContainsFunc(e.ownClaims(), func(claim *corev1.PersistentVolumeClaim) bool {
		return claim.Spec.VolumeName != "" && claim.DeletionTimestamp == nil
	})
	waiting := slices.ContainsFunc(e.object.Status.Members, func(m v1alpha1.MemberStatus) bool { return !m.Ready && m.Reason != "Paused" })
	lost := history.MajorityLost(e.h, e.Cluster) && meta.IsStatusConditionTrue(e.object.Status.Conditions, v1alpha1.ConditionQuorumLost)
	if serving && waiting && len(history.OnLostNodes(e.Cluster)) == 0 && !lost {
		return "its members are being repaired"
	}
	return ""
}

// restoring reports whether a restore has been asked for, and no member has served its data.
func (e finalState) restoring() bool {
	asked := history.Restores(e.h, e.Cluster)
	return e.object.Spec.Restore != nil && len(e.IDs) == 0 || len(asked) > 0 && asked[len(asked)-1].ClusterID == ""
}

// caused reports whether the scenario has caused the problem that condition c reports. Where the recorded faults and
// API objects can tell, it uses those. Any other reason counts only if a Gherkin step has set up its cause, or has
// waited for that reason.
func (e finalState) caused(c metav1.Condition) bool {
	// If one member was rolled back while another had a fault, the members may hold different data and fail in any way.
	// Accept DataLost at once, and any other reason once the cluster has had the full timeout to recover.
	if history.DurabilityWaived(e.Cluster) && (e.TimedOut || c.Reason == "DataLost") {
		return true
	}
	nodeLost := len(history.OnLostNodes(e.Cluster)) > 0
	switch c.Reason {
	case "DataLost":
		return history.MajorityLost(e.h, e.Cluster)
	case "MembersDown":
		return nodeLost && history.MajorityLost(e.h, e.Cluster)
	case "NodeAway", "NodeGone":
		return nodeLost
	case "VolumesHoldData":
		return e.protected()
	case "ShrinkRefused", "DataDoesNotFit":
		return e.shrunk()
	case "ClassCannotExpand":
		return slices.ContainsFunc(e.tooSmall(), e.cannotExpand)
	case "AwaitingFinish":
		return history.MigrationPhase(e.object) == "Started"
	case "ClaimTerminating":
		return slices.ContainsFunc(e.ownClaims(), func(claim *corev1.PersistentVolumeClaim) bool {
			return slices.ContainsFunc(e.changes, func(c recorder.Change) bool { return c.Object.GetUID() == claim.UID && c.ByScenario })
		})
	}
	growing := len(e.tooSmall()) > 0
	if c.Reason == "RestoreFailed" && !e.restoring() || slices.Contains([]string{"PatchRefused", "ExpansionFailed", "ResizerSilent"}, c.Reason) && !growing {
		return false
	}
	return history.SetUp(e.h, e.Cluster, c.Reason)
}

// protected says whether the cluster is being deleted under the policy Protect, while something holds its data.
func (e finalState) protected() bool {
	if policy := history.StorageOf(e.object).DeletionPolicy; e.object.DeletionTimestamp == nil || policy != "" && policy != v1alpha1.DeletionProtect {
		return false
	}
	for _, claim := range recorder.Existing[*corev1.PersistentVolumeClaim](e.changes) {
		if claim.Spec.VolumeName != "" && claim.DeletionTimestamp == nil {
			return true
		}
	}
	return slices.ContainsFunc(recorder.Existing[*corev1.PersistentVolume](e.h.Changes), func(volume *corev1.PersistentVolume) bool {
		claim, used := history.LastClaim(e.changes, volume)
		kept := !history.Reclaimable(e.changes, volume) || volume.Status.Phase == corev1.VolumeFailed
		return used && claim.Gone && kept && volume.DeletionTimestamp == nil
	})
}

// shrunk reports whether the spec asks for smaller volumes than it once did, or than a claim already has.
func (e finalState) shrunk() bool {
	sizes := func(c *v1alpha1.EtcdCluster) (data, backups int64) {
		if size := history.StorageOf(c).VolumeSize; size != nil {
			data = size.Value()
		}
		if c.Spec.Backup != nil && c.Spec.Backup.Storage.VolumeSize != nil {
			backups = c.Spec.Backup.Storage.VolumeSize.Value()
		}
		return data, backups
	}
	data, backups := sizes(e.object)
	for _, earlier := range recorder.States[*v1alpha1.EtcdCluster](e.changes) {
		if d, b := sizes(earlier); d > data || b > backups {
			return true
		}
	}
	return slices.ContainsFunc(e.ownClaims(), func(claim *corev1.PersistentVolumeClaim) bool { return claim.Status.Capacity.Storage().Value() > data })
}

// tooSmall returns the claims of members and of backups whose capacity is below the size in the spec.
func (e finalState) tooSmall() []*corev1.PersistentVolumeClaim {
	backup := e.object.Spec.Backup
	return slices.DeleteFunc(recorder.Existing[*corev1.PersistentVolumeClaim](e.h.Changes), func(claim *corev1.PersistentVolumeClaim) bool {
		var wanted *resource.Quantity
		if recorder.Belongs(claim, e.Key) {
			wanted = history.StorageOf(e.object).VolumeSize
		} else if backup != nil && claim.Namespace == e.Key.Namespace && claim.Labels[v1alpha1.LabelCluster] == e.Key.Name+".backup" {
			wanted = backup.Storage.VolumeSize
		}
		return wanted == nil || claim.Status.Capacity.Storage().Cmp(*wanted) >= 0
	})
}

func (e finalState) cannotExpand(claim *corev1.PersistentVolumeClaim) bool {
	return !slices.ContainsFunc(recorder.Existing[*storagev1.StorageClass](e.h.Changes), func(class *storagev1.StorageClass) bool {
		return class.Name == ptr.Deref(claim.Spec.StorageClassName, "") && ptr.Deref(class.AllowVolumeExpansion, false)
	})
}
