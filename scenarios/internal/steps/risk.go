package steps

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
)

// harm is what a fault does to a member.
type harm int

const (
	// disturbed may be down or slow for a while, and keeps its data.
	disturbed harm = iota
	// isolated reaches no other member.
	isolated
	// destroyed has lost its data.
	destroyed
	// rolledBack has lost its latest writes, and may not know.
	rolledBack
	// stranded is on a node that is gone for good.
	stranded
)

// strike is one fault of the scenario's on one member.
type strike struct {
	pod  string
	harm harm
	// until is set for an isolation that has ended.
	at, until time.Time
}

// strike must come before the fault.
func (w *witness) strike(pod string, h harm) *strike {
	w.strikes = append(w.strikes, &strike{pod: pod, harm: h, at: time.Now()})
	return w.strikes[len(w.strikes)-1]
}

// strikeDeleted is for a pod that is about to be deleted.
func (w *witness) strikeDeleted(pod *corev1.Pod) {
	w.excuse(pod)
	if slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == "etcd-data" && v.EmptyDir != nil }) {
		w.strike(pod.Name, destroyed)
	}
}

// struck names the members that have come to one of the harms since the cluster last settled.
func (w *witness) struck(harms ...harm) []string {
	var pods []string
	for _, s := range w.strikes {
		if s.at.After(w.settled) && slices.Contains(harms, s.harm) && !slices.Contains(pods, s.pod) {
			pods = append(pods, s.pod)
		}
	}
	return pods
}

// fewestVoters is the fewest that the spec has allowed for since the cluster last settled. It does not go by status,
// so that an operator that removes too many members does not excuse itself.
func (w *witness) fewestVoters() int {
	var specs []v1alpha1.EtcdClusterSpec
	for _, c := range w.history() {
		if cluster, ok := c.object.(*v1alpha1.EtcdCluster); ok && *cluster.Spec.Size > 0 {
			if c.at.Before(w.settled) {
				specs = nil
			}
			specs = append(specs, cluster.Spec)
		}
	}
	if len(specs) == 0 {
		return 0
	}
	fewest, moving, first := *specs[0].Size, false, specs[0]
	for _, spec := range specs {
		fewest, first.Size = min(fewest, *spec.Size), spec.Size
		// A move takes one member out at a time, and so does any rollout of data that goes with its pod.
		replaces := spec.Storage == nil || spec.Storage.ChangePolicy == v1alpha1.ChangeReplace && !equality.Semantic.DeepEqual(spec.Storage, first.Storage)
		moving = moving || replaces && !equality.Semantic.DeepEqual(spec, first)
	}
	if moving {
		fewest--
	}
	return int(fewest)
}

// exceeded says whether the faults may have taken the data of too many voters for a majority to be left.
func (w *witness) exceeded() bool {
	lost := len(w.struck(destroyed, rolledBack, stranded))
	return lost > 0 && 2*lost >= w.fewestVoters()
}

// forfeit is when a member was rolled back, if another was struck before both had settled. The promise Durable does not
// cover that, and nothing can notice the loss. Otherwise it is zero.
func (w *witness) forfeit() time.Time {
	for _, s := range w.strikes {
		if s.harm == rolledBack && s.at.After(w.settled) && len(w.struck(disturbed, isolated, destroyed, rolledBack, stranded)) > 1 {
			return s.at
		}
	}
	return time.Time{}
}

// counted says whether the operator could count on a member when it stopped another. It cannot know of a fault that
// has only just struck, and must know of an isolation that has lasted.
func (w *witness) counted(name string, m moment) bool {
	const unnoticed = 3 * time.Second
	fresh, cutOff := false, false
	for _, s := range w.strikes {
		if age := m.at.Sub(s.at); s.pod == name && age > 0 {
			fresh = fresh || age < unnoticed
			cutOff = cutOff || s.harm == isolated && age >= unnoticed && (s.until.IsZero() || s.until.After(m.at))
		}
	}
	pod := m.pods[name]
	return !cutOff && (fresh && !m.stopped[name] || pod != nil && running(pod))
}
