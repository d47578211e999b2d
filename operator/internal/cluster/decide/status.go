package decide

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
)

// report turns what the steps have found into the status, the events and the time of the next look.
func (d *decider) report() {
	d.noteRefusals()
	s, domain := &d.out.Status, d.record.Applied.Domain
	if d.record.Version == 0 {
		domain = d.Domain
	}
	*s = v1alpha1.EtcdClusterStatus{
		ObservedGeneration: d.Cluster.Generation,
		ClusterID:          d.record.ClusterID,
		Version:            d.record.DataVersion,
		Replicas:           int32(len(d.Pods)),
		ReadyMembers:       int32(len(d.where(d.ready))),
		Selector:           labels.FormatLabels(d.names.Selector()),
		Endpoint:           d.names.Endpoint(d.record.Applied.Process.Scheme(), domain),
		Storage:            d.storageStatus(),
		TLS:                d.discountOverrides(d.tlsStatus()),
		Backup:             d.backupStatus(),
		Restore:            d.restoreStatus(),
		Volumes:            d.trackedVolumes(),
		Conditions:         slices.Clone(d.Cluster.Status.Conditions),
	}
	for _, m := range d.members {
		if m.ordinal < d.replicas() || d.seated(m) {
			s.Members = append(s.Members, d.memberStatus(m))
		}
	}

	quorumLost, degraded := d.quorumLost(), d.degraded()
	unready := d.unready(quorumLost)
	progress, progressing := d.progress(unready)
	d.condition(v1alpha1.ConditionReady, !unready.set(), cmp.Or(unready, notef(reasonReady, "Every member votes and serves")))
	d.condition(v1alpha1.ConditionProgressing, progressing, progress)
	d.alarm(v1alpha1.ConditionDegraded, degraded)
	d.alarm(v1alpha1.ConditionQuorumLost, quorumLost)
	d.alarm(v1alpha1.ConditionResizeBlocked, d.resizeBlocked)
	d.alarm(v1alpha1.ConditionDeletionBlocked, d.deletionBlocked)
	d.alarm(v1alpha1.ConditionBackupFailed, d.backupFailed)
	s.Summary = cmp.Or(d.deletionBlocked, quorumLost, d.resizeBlocked, d.held, degraded, d.working, unready, note{reason: reasonReady}).reason
	if s.Summary == reasonReady && progressing {
		s.Summary = progress.reason
	} else if s.Summary == reasonReady && d.backupFailed.set() {
		s.Summary = v1alpha1.ConditionBackupFailed
	}

	d.out.Events = eventsBetween(d.Cluster.Status, *s)
	d.out.RequeueAfter = d.nextLook(progressing || degraded.set() || quorumLost.set())
	if !d.wake.IsZero() {
		d.out.RequeueAfter = min(d.out.RequeueAfter, max(d.BusyPoll, d.wake.Sub(d.Now)))
	}
}

func (d *decider) noteRefusals() {
	for _, r := range d.Refusals {
		if r.Denied {
			d.needCredentials(r.Cause)
		}
		d.held.offer(reasonWriteRefused, "Could not %s: %s. Remove the cause, and the operator tries again", r.Action, kube.Truncate(r.Cause))
	}
}

func (d *decider) alarm(kind string, n note) {
	d.condition(kind, n.set(), cmp.Or(n, note{reason: reasonFine}))
}

func (d *decider) condition(kind string, is bool, n note) {
	kube.Conditions{List: &d.out.Status.Conditions, Generation: d.Cluster.Generation, Now: d.Now}.Set(kind, is, n.reason, n.message)
}

// nextLook slows down for a cluster that has been waiting for long, most likely for a person.
func (d *decider) nextLook(unsettled bool) time.Duration {
	if len(d.out.First)+len(d.out.Chains) > 0 && len(d.Refusals) == 0 {
		return d.BusyPoll
	}
	if !unsettled && !d.held.set() && len(d.Jobs) == 0 && !d.any(func(m *member) bool { return d.ready(m) && !m.serving }) {
		return d.Poll
	}
	recent := slices.ContainsFunc(d.out.Status.Conditions, func(c metav1.Condition) bool {
		return d.Now.Sub(c.LastTransitionTime.Time) < d.StallTimeout
	}) || d.any(func(m *member) bool { return m.pod != nil && d.Now.Sub(m.pod.CreationTimestamp.Time) < d.StallTimeout })
	if recent && !d.held.set() && !d.deletionBlocked.set() {
		return d.BusyPoll
	}
	return d.Poll / 6
}

func (d *decider) memberStatus(m *member) v1alpha1.MemberStatus {
	seat := d.plan.Assignments[m.name]
	why := d.explain(m)
	if d.record.Size == 0 && m.pod == nil {
		why = note{reason: reasonPaused}
	}
	s := v1alpha1.MemberStatus{Name: m.name, ID: seat.ID, Learner: seat.Learner, Ready: d.ready(m), Reason: why.reason, Message: why.message, Usage: d.usageStatus(m)}
	if m.pod != nil {
		s.Node = m.pod.Spec.NodeName
	}
	if m.claim != nil {
		s.Claim = &v1alpha1.ClaimStatus{Name: m.claim.Name, Requested: new(requested(m.claim)), ResizeError: resizeError(m.claim)}
		if have := capacity(m.claim); !have.IsZero() {
			s.Claim.Capacity = &have
		}
	}
	return s
}

func (d *decider) storageStatus() v1alpha1.StorageStatus {
	if d.record.Version == 0 {
		return d.Cluster.Status.Storage
	}
	storage := d.record.Applied.Storage
	s := v1alpha1.StorageStatus{Mode: storage.Mode()}
	if d.plan.QuotaBytes > 0 {
		s.Quota = bytes(d.plan.QuotaBytes)
	}
	switch {
	case s.Mode == v1alpha1.StorageTemporary:
		s.Warning = "The data is temporary: each member's copy goes with its pod, and all is lost if a majority go at once. Set spec.storage to keep it"
	case d.founded() && d.keptElsewhere() != "":
		s.Warning = "Volumes of an earlier cluster of this name were kept, and this cluster does not have their data: see `kubectl holdfast volumes list`"
	case storage.Volume != nil && storage.Volume.HostPath != nil && !pinned(d.record.Applied.Process.Pod.Spec):
		s.Warning = "A hostPath holds data only on its node, and a pod that moves finds none: pin the pods to one node in podTemplate, or use a LocalVolumeSet"
	}
	return s
}

// pinned says whether the pods can only ever run on one node.
func pinned(pod v1alpha1.PodSpec) bool {
	if pod.NodeSelector[corev1.LabelHostname] != "" {
		return true
	}
	if pod.Affinity == nil || pod.Affinity.NodeAffinity == nil || pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return false
	}
	terms := pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	return len(terms) == 1 && slices.ContainsFunc(slices.Concat(terms[0].MatchExpressions, terms[0].MatchFields), func(r corev1.NodeSelectorRequirement) bool {
		return (r.Key == corev1.LabelHostname || r.Key == "metadata.name") && r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1
	})
}
