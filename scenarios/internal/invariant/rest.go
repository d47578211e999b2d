package invariant

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/history"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
)

// CheckRest checks that the operator left an idle cluster alone during c.Window: no write to the API or to etcd, no
// change of etcd's members, and no restart. obstacle is the reason, from [CheckConvergence], why the cluster cannot
// reach its spec, or "". A blocked operator must keep retrying, so with an obstacle, refused requests and Jobs are
// allowed, and so are crashes of a member that does not serve.
func CheckRest(h recorder.History, c recorder.Cluster, obstacle string) (v Verdict) {
	w := c.Window
	if w == nil {
		v.undecided("cluster %s was not watched at rest", c.Key.Name)
		return v
	}
	if v.incomplete(h) {
		return v
	}
	window, changes := history.Between(w.Began, w.Ended), h.Changes.Of(c)
	for _, name := range w.Written {
		v.breaks(Rest, "%s was written", name)
	}
	v.checkRestarts(changes, window, obstacle)
	v.checkMembers(history.MemberLists(h, c), window)
	// If Kubernetes itself changed a pod or a claim, the operator has to update status. Such a write is no violation,
	// but the cluster was not idle either.
	external := externalChange(h.Changes, c, history.Between(w.Began.Add(-history.ReactionTime), w.Ended), window, obstacle)
	if external != "" && obstacle == "" {
		v.undecided("cluster %s did not stay settled: %s", c.Key.Name, external)
	}
	if external == "" {
		v.checkStatus(changes, window)
	}
	for _, entry := range w.Journal {
		write := entry.Point.Write
		if !entry.Crash && (external == "" || !strings.HasSuffix(write, "/status")) && (obstacle == "" || !strings.HasSuffix(write, " jobs")) {
			v.breaks(Rest, "the operator made the write %q", strings.TrimSpace(write+" "+entry.Object))
		}
	}
	if obstacle != "" || external != "" {
		return v
	}
	if w.Requests > 0 && len(w.Journal) == 0 {
		v.breaks(Rest, "the operator sent %d writes that were refused", w.Requests)
	}
	if len(w.Events) > 0 {
		v.breaks(Rest, "the operator recorded the events %v", w.Events)
	}
	return v
}

func (v *Verdict) checkRestarts(changes recorder.Changes, window history.Period, obstacle string) {
	last := map[types.UID]*corev1.Pod{}
	for change, pod := range recorder.States[*corev1.Pod](changes) {
		switch before := last[pod.UID]; {
		case !window.Has(change.At):
		case before == nil:
			v.breaks(Rest, "pod %s was made", pod.Name)
		case change.Deleted() && before.DeletionTimestamp == nil:
			v.breaks(Rest, "pod %s was deleted", pod.Name)
		case recorder.Restarts(pod) != recorder.Restarts(before) && (obstacle == "" || recorder.Ready(before)):
			v.breaks(Rest, "etcd was restarted in pod %s", pod.Name)
		}
		last[pod.UID] = pod
	}
}

func (v *Verdict) checkMembers(lists []recorder.MemberList, window history.Period) {
	var last recorder.MemberList
	for _, l := range lists {
		if l.Voters == nil || !window.Has(l.Began) {
			continue
		}
		if last.Voters != nil && (!maps.Equal(l.Voters, last.Voters) || !maps.Equal(l.Learners, last.Learners)) {
			v.breaks(Rest, "etcd's members changed from %v and the learners %v, to %v and %v", last.Voters, last.Learners, l.Voters, l.Learners)
		}
		last = l
	}
}

func (v *Verdict) checkStatus(changes recorder.Changes, window history.Period) {
	var before *v1alpha1.EtcdCluster
	for change, cluster := range recorder.States[*v1alpha1.EtcdCluster](changes) {
		if before != nil && window.Has(change.At) && !equality.Semantic.DeepEqual(before.Status, cluster.Status) {
			v.breaks(Rest, "the status of %s was written: %s", cluster.Name, history.DescribeConditions(cluster.Status.Conditions))
		}
		before = cluster
	}
}

// externalChange describes a change that Kubernetes made by itself, and that may require a status update, or returns
// "". If obstacle is empty, the cluster has reached its spec, and only a pod that is not ready during window counts.
// Otherwise any change of a pod or a claim during recent does.
func externalChange(changes recorder.Changes, c recorder.Cluster, recent, window history.Period, obstacle string) string {
	i := slices.IndexFunc(changes, func(change recorder.Change) bool {
		switch o := change.Object.(type) {
		case *corev1.Pod:
			if obstacle == "" {
				return recorder.Belongs(o, c.Key) && window.Has(change.At) && !recorder.Ready(o)
			}
		case *corev1.PersistentVolumeClaim:
		default:
			return false
		}
		return obstacle != "" && change.Object.GetNamespace() == c.Key.Namespace && recent.Has(change.At)
	})
	if i < 0 {
		return ""
	}
	return changes[i].Object.GetName() + " changed by itself"
}
