// Package localvolume is the controller of LocalVolumeSets. It offers directories on nodes as local PersistentVolumes,
// and wipes them when they are released.
package localvolume

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/reclaim"
)

// Settings are the manager's options that apply to every LocalVolumeSet.
type Settings struct {
	// Roots are the clean, absolute paths under which volumes may lie. With none, the feature is off.
	Roots []string
	// Namespace is where Jobs run, with the agent's Image.
	Namespace, Image string
	// Poll is the time between reconciles of a LocalVolumeSet. The result of a Job stays valid for twice that time.
	Poll time.Duration
}

// observation is everything that a decision rests on.
type observation struct {
	now          time.Time
	set          *v1alpha1.LocalVolumeSet
	uninstalling bool
	// sets, nodes and volumes are all those in Kubernetes, since this set's paths must not overlap those of others.
	sets    []v1alpha1.LocalVolumeSet
	nodes   []corev1.Node
	volumes []corev1.PersistentVolume
	// jobs holds the set's Jobs by name, and failures the termination messages of those that have failed.
	jobs     map[string]*batchv1.Job
	failures map[string]string
}

// slot is one path on one node.
type slot struct{ node, path string }

// decision is the writes and the status that one reconcile wants.
type decision struct {
	chains []action.Chain
	status v1alpha1.LocalVolumeSetStatus
}

// decider holds the working state of one call of decide.
type decider struct {
	observation
	Settings
	decision
	// needed holds the Jobs that are still of use, and running counts those that have not ended.
	needed  map[string]bool
	running int
	// busy is true while a path is being checked or wiped.
	busy     bool
	blockers []reclaim.Volume
}

// decide works out which volumes and Jobs to create or delete for a set, and its status. It does no I/O.
func decide(o observation, s Settings) decision {
	d := &decider{observation: o, Settings: s, needed: map[string]bool{}}
	deleting := o.set.DeletionTimestamp != nil
	own := d.ownVolumes()
	for _, job := range o.jobs {
		if !finished(job) {
			d.running++
		}
	}
	switch hasFinalizer := controllerutil.ContainsFinalizer(o.set, v1alpha1.Finalizer); {
	case !hasFinalizer && !deleting:
		d.editSet(controllerutil.AddFinalizer)
		d.busy = true
	case !hasFinalizer:
	case o.uninstalling:
		d.editSet(controllerutil.RemoveFinalizer)
	default:
		wanted := d.wantedSlots()
		for _, at := range slices.SortedFunc(maps.Keys(own), compareSlots) {
			d.tend(at, own[at], slices.Contains(wanted, at))
		}
		for _, at := range wanted {
			if own[at] == nil {
				d.offer(at)
			}
		}
		d.dropJobs()
		if deleting && len(own)+len(o.jobs) == 0 {
			d.editSet(controllerutil.RemoveFinalizer)
		}
	}
	d.report(own)
	return d.decision
}

func compareSlots(a, b slot) int {
	return cmp.Or(cmp.Compare(a.node, b.node), cmp.Compare(a.path, b.path))
}

func (d *decider) ownVolumes() map[slot]*corev1.PersistentVolume {
	own := map[slot]*corev1.PersistentVolume{}
	for _, v := range d.volumes {
		if v.Labels[v1alpha1.LabelVolumeSet] == d.set.Name && v.Spec.Local != nil {
			own[slot{v.Annotations[annotationNode], v.Spec.Local.Path}] = &v
		}
	}
	return own
}

func (d *decider) wantedSlots() []slot {
	var slots []slot
	for _, node := range d.nodes {
		if d.set.DeletionTimestamp == nil && selects(*d.set, node) {
			for _, p := range d.set.Spec.Paths {
				slots = append(slots, slot{node.Name, path.Clean(p)})
			}
		}
	}
	slices.SortFunc(slots, compareSlots)
	return slices.Compact(slots)
}

func selects(set v1alpha1.LocalVolumeSet, node corev1.Node) bool {
	return labels.SelectorFromSet(set.Spec.NodeSelector).Matches(labels.Set(node.Labels))
}

func (d *decider) node(name string) *corev1.Node {
	if i := slices.IndexFunc(d.nodes, func(n corev1.Node) bool { return n.Name == name }); i >= 0 {
		return &d.nodes[i]
	}
	return nil
}

func (d *decider) do(actions ...action.Action) {
	d.chains = append(d.chains, action.Chain{Actions: actions})
}

func (d *decider) announce(why, message string, actions ...action.Action) {
	d.chains = append(d.chains, action.Chain{Actions: actions, Reason: why, Message: message})
}

func (d *decider) problem(at slot, why, format string, args ...any) {
	d.status.Problems = append(d.status.Problems, v1alpha1.PathProblem{Node: at.node, Path: at.path, Reason: why, Message: fmt.Sprintf(format, args...)})
}

func (d *decider) editSet(edit finalizerEdit) {
	next := d.set.DeepCopy()
	edit(next, v1alpha1.Finalizer)
	d.do(action.Patch{From: d.set, To: next})
}
