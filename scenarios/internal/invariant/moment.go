package invariant

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/history"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
)

// moment is the state of a cluster at one point in its history, such as the deletion of a pod.
type moment struct {
	recorder.Cluster
	at      time.Time
	earlier recorder.Changes
	// object is the last EtcdCluster that was seen, even if it has gone. It is nil if there has been none.
	object *v1alpha1.EtcdCluster
	// before is etcd's last member list before this moment, and after is the first one requested at or just after it.
	// Either may be empty.
	before, after recorder.MemberList
}

func momentOf(c recorder.Cluster, lists []recorder.MemberList, at time.Time, earlier recorder.Changes) moment {
	m := moment{Cluster: c, at: at, earlier: earlier}
	m.object, _ = recorder.Last[*v1alpha1.EtcdCluster](earlier)
	for _, l := range lists {
		if !l.Began.Before(at) {
			if l.Began.Sub(at) < history.ReactionTime {
				m.after = l
			}
			break
		}
		if l.Voters != nil && !l.Ended.After(at) {
			m.before = l
		}
	}
	return m
}

// testVoters runs test on the names of the voting members at this moment, and returns the problem that it finds. The
// true voters are those of the member list from just before or just after, so a problem is returned only if test fails
// for every such list. known is false if there is neither list.
func (m moment) testVoters(test func(voters []string) string) (found string, known bool) {
	for _, l := range []recorder.MemberList{m.after, m.before} {
		if l.Voters != nil {
			if found, known = test(slices.Sorted(maps.Keys(l.Voters))), true; found == "" {
				break
			}
		}
	}
	return found, known
}

// pod returns the named pod, or nil if it does not exist or is terminating.
func (m moment) pod(name string) *corev1.Pod {
	for _, pod := range recorder.Existing[*corev1.Pod](m.earlier) {
		if pod.Name == name && pod.DeletionTimestamp == nil {
			return pod
		}
	}
	return nil
}

// available counts the voters, other than except, that the operator could assume to be serving. If byBudget is true, it
// counts those that the PodDisruptionBudget could.
func (m moment) available(voters []string, except string, byBudget bool) (count int) {
	for _, name := range voters {
		if name != except && m.assumedServing(name, byBudget) {
			count++
		}
	}
	return count
}

// assumedServing reports whether the operator, or the PodDisruptionBudget if byBudget is true, could assume that the
// named member was serving. Neither can know of a disruption in the last few seconds, unless it caused or allowed that
// itself. The PodDisruptionBudget knows only whether a pod is ready.
func (m moment) assumedServing(name string, byBudget bool) bool {
	fresh, cutOff := false, false
	for _, f := range m.Faults {
		if age := m.at.Sub(f.At); f.Pod == name && age >= 0 {
			fresh = fresh || age < history.ReactionTime
			cutOff = cutOff || f.Effect == recorder.Isolated && age >= history.ReactionTime && (f.Until.IsZero() || f.Until.After(m.at))
		}
	}
	if cutOff && !byBudget {
		return false
	}
	hasLeader := m.before.Answered[name] || m.after.Answered[name]
	if pod := m.pod(name); pod != nil && (recorder.Ready(pod) || recorder.Running(pod) && hasLeader) {
		return true
	}
	if stop, down := m.lastStop(name); down {
		return evicted(stop) != byBudget && m.at.Sub(stop.At) < history.ReactionTime
	}
	return fresh
}

// lastStop returns the last deletion of a member's pod by anyone but the scenario. down is true if the member has not been
// ready since.
func (m moment) lastStop(name string) (stop recorder.Deletion, down bool) {
	for _, d := range m.earlier.Deletions() {
		if pod, ok := d.Object.(*corev1.Pod); ok && pod.Name == name {
			stop, down = d, true
		}
	}
	for _, pod := range recorder.States[*corev1.Pod](m.earlier[len(stop.Earlier):]) {
		down = down && (pod.Name != name || pod.UID == stop.Object.GetUID() || !recorder.Ready(pod))
	}
	return stop, down
}

// evicted reports whether a pod's deletion was an eviction, which Kubernetes marks with the condition DisruptionTarget.
func evicted(d recorder.Deletion) bool {
	return recorder.HasCondition(d.Object.(*corev1.Pod), corev1.DisruptionTarget)
}
