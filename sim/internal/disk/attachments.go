package disk

import (
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Attachments records which PersistentVolumes are attached to which pods. The zero value is ready for use.
type Attachments struct {
	mu sync.Mutex
	// nodes holds the node of each pod that has a volume attached, by volume name and pod UID.
	nodes    map[string]map[types.UID]string
	watchers []func()
}

// OnDetach registers f to be called after each Detach, with no lock held. OnDetach must not be called once volumes are
// in use.
func (a *Attachments) OnDetach(f func()) { a.watchers = append(a.watchers, f) }

// Attach attaches a PV to a pod. It fails if the PV is attached elsewhere and its access modes forbid sharing.
func (a *Attachments) Attach(pv *corev1.PersistentVolume, pod *corev1.Pod) error {
	modes := pv.Spec.AccessModes
	oneNode := pv.Spec.CSI != nil && !slices.Contains(modes, corev1.ReadWriteMany) && !slices.Contains(modes, corev1.ReadOnlyMany)
	a.mu.Lock()
	defer a.mu.Unlock()
	for uid, node := range a.nodes[pv.Name] {
		if uid != pod.UID && (slices.Contains(modes, corev1.ReadWriteOncePod) || oneNode && node != pod.Spec.NodeName) {
			return fmt.Errorf("Multi-Attach error for volume %q Volume is already used by a pod on %s", pv.Name, node)
		}
	}
	if a.nodes == nil {
		a.nodes = map[string]map[types.UID]string{}
	}
	if a.nodes[pv.Name] == nil {
		a.nodes[pv.Name] = map[types.UID]string{}
	}
	a.nodes[pv.Name][pod.UID] = pod.Spec.NodeName
	return nil
}

// Detach detaches the named PV from a pod.
func (a *Attachments) Detach(volume string, pod types.UID) {
	a.mu.Lock()
	if delete(a.nodes[volume], pod); len(a.nodes[volume]) == 0 {
		delete(a.nodes, volume)
	}
	a.mu.Unlock()
	for _, f := range a.watchers {
		f()
	}
}
