package testbed

import (
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target/state"
	"github.com/holdfast-etcd/holdfast/sim"
)

// lock takes mu, and follows the changes that have been stored meanwhile.
func (b *Bed) lock() (unlock func()) {
	b.mu.Lock()
	b.inboxMu.Lock()
	changes := b.inbox
	b.inbox = nil
	b.inboxMu.Unlock()
	for _, c := range changes {
		b.follow(c)
	}
	return b.mu.Unlock
}

func (b *Bed) follow(c timedChange) {
	b.version = c.Version
	if b.followOperator(c) {
		return
	}
	e, compared := b.tracker.Follow(c.Change, b.authorOf(c.Change))
	if !compared {
		return
	}
	e.At = c.at
	if b.entries = append(b.entries, e); !e.Idle() || b.spins() {
		b.active = c.at
	}
}

// spinning is how many changes in one second are more than a heartbeat, even if they only renew timestamps.
const spinning = 20

func (b *Bed) spins() bool {
	last := len(b.entries) - 1
	return last >= spinning && b.entries[last].At.Sub(b.entries[last-spinning].At) < time.Second
}

func (b *Bed) authorOf(c sim.Change) state.Author {
	switch o := b.Target.Operator; {
	case c.User == o.User && o.HasPod(c.Pod):
		return state.Operator
	case c.User == scenarioUser:
		return state.Scenario
	}
	return state.Kubernetes
}

// followOperator keeps track of the operator's own Deployment, pods and locks, and reports whether the change is to one
// of those. Faults change them, so they are not compared.
func (b *Bed) followOperator(c timedChange) bool {
	o, obj := b.Target.Operator, c.Object()
	if state.IsLock(obj) {
		b.followLock(c)
		return true
	}
	if obj.GetNamespace() != o.Namespace {
		return false
	}
	switch obj := obj.(type) {
	case *appsv1.Deployment:
		return obj.Name == o.Deployment
	case *corev1.ConfigMap:
		forLife := slices.ContainsFunc(obj.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "Pod" && o.HasPod(owner.Name) })
		b.leaderForLife = b.leaderForLife || forLife
		return forLife
	case *corev1.Pod:
		if !o.HasPod(obj.Name) || !slices.ContainsFunc(obj.Spec.Containers, func(c corev1.Container) bool { return c.Name == o.Container && c.Image == o.Image }) {
			return false
		}
		if metav1.GetControllerOfNoCopy(obj) != nil && obj.DeletionTimestamp == nil && c.New != nil && obj.Name != b.faults.stalledPod {
			b.pod, b.podReady = obj.Name, slices.ContainsFunc(obj.Status.Conditions, func(c corev1.PodCondition) bool {
				return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
			})
		}
		return true
	}
	return false
}

// followLock takes for the operator's own each lock that it writes in its namespace, or anywhere before the scenario has
// begun. Others may belong to its workloads.
func (b *Bed) followLock(c timedChange) {
	obj := c.Object()
	_, known := b.locks[obj.GetUID()]
	switch own := !b.started || obj.GetNamespace() == b.Target.Operator.Namespace || !b.elects; {
	case c.New == nil:
		delete(b.locks, obj.GetUID())
	case !known && b.authorOf(c.Change) == state.Operator && (own || len(b.locks) == 0):
		b.locks[obj.GetUID()], b.elects, b.active = obj, true, c.at
	}
}

// Entries returns the changes so far, oldest first. The caller must not modify them.
func (b *Bed) Entries() []state.Entry {
	defer b.lock()()
	return slices.Clip(b.entries)
}

// Snapshot returns what the cluster holds now. files is given the host folder of each bound claim's volume.
func (b *Bed) Snapshot(files func(namespace, claim, dir string) map[string]string) state.Snapshot {
	defer b.lock()()
	return b.tracker.Snapshot(func(obj sim.Object) map[string]string {
		claim := obj.(*corev1.PersistentVolumeClaim)
		if dir, err := b.Cluster.VolumePath(claim.Spec.VolumeName); err == nil {
			return files(claim.Namespace, claim.Name, dir)
		}
		return nil
	})
}

// Watched returns the resources that the operator has been seen to watch.
func (b *Bed) Watched() map[schema.GroupResource]bool {
	defer b.lock()()
	return maps.Clone(b.watched)
}

// LeaderForLife reports whether the operator's lock lasts as long as its pod, so that it can never have two leaders.
func (b *Bed) LeaderForLife() bool {
	defer b.lock()()
	return b.leaderForLife
}
