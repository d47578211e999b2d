package simworld

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/holdfast-etcd/holdfast/sim"
)

// CutLink breaks the network between two pods. The operator, the kubelet and the scenario's clients still reach both.
func (w *World) CutLink(namespace, pod, peer string) func() {
	return w.cluster.CutLink(namespace, pod, peer)
}

// DelayLink delays the traffic between two pods. The delay is in real time, whatever the simulator's speed.
func (w *World) DelayLink(namespace, pod, peer string, by time.Duration) func() {
	return w.cluster.DelayLink(namespace, pod, peer, by)
}

// StaleDNS keeps a pod's DNS records at its present address. If it has no address, they do not resolve.
func (w *World) StaleDNS(namespace, pod string) func() { return w.cluster.StaleDNS(namespace, pod) }

// Occupy makes the named volume count as full until undo, without using space on the host.
func (w *World) Occupy(volume string) (func(), error) { return w.cluster.FillVolume(volume) }

// SwapDisks exchanges the etcd data and the identity.json of two pods. The mounted directories stay in place, and so do
// their lock files.
func (w *World) SwapDisks(a, b *corev1.Pod) error {
	first, firstErr := w.cluster.HostPath(a.Namespace, a.Name, "etcd", dataPath)
	second, secondErr := w.cluster.HostPath(b.Namespace, b.Name, "etcd", dataPath)
	if err := errors.Join(firstErr, secondErr); err != nil {
		return err
	}
	for _, name := range []string{"data", "identity.json"} {
		x, y, spare := filepath.Join(first, name), filepath.Join(second, name), filepath.Join(first, "swapping")
		for _, move := range [][2]string{{x, spare}, {y, x}, {spare, y}} {
			if err := os.Rename(move[0], move[1]); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		w.cluster.SyncPath(x)
		w.cluster.SyncPath(y)
	}
	return nil
}

// HinderProvisioning fails or blocks the provisioner's requests to create PersistentVolumes.
func (w *World) HinderProvisioning(fail bool) func() {
	creation := func(a clienttesting.Action) bool { return a.Matches("create", "persistentvolumes") }
	if !fail {
		return w.hold(sim.Provisioning.User(), creation).Release
	}
	return w.cluster.PrependUserReactor(sim.Provisioning.User(), "*", "*", func(a clienttesting.Action) (bool, runtime.Object, error) {
		return creation(a), nil, apierrors.NewServiceUnavailable("a scenario has failed this request")
	})
}

// DelayConfigMaps makes the kubelet read each ConfigMap as it was the given time ago. That also affects pods which
// start meanwhile, as a real kubelet's cache does. A ConfigMap's first state is never delayed.
func (w *World) DelayConfigMaps(ctx context.Context, namespace string, by time.Duration) (func(), error) {
	core, err := typedcorev1.NewForConfig(w.Config())
	if err != nil {
		return nil, err
	}
	maps := core.ConfigMaps(namespace)
	present, err := maps.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	changes, err := watchtools.NewRetryWatcherWithContext(ctx, present.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: maps.Watch})
	if err != nil {
		return nil, err
	}
	type state struct {
		*corev1.ConfigMap
		due time.Time
	}
	var mu sync.Mutex
	states := map[string][]state{}
	for _, m := range present.Items {
		states[m.Name] = []state{{ConfigMap: &m}}
	}
	go func() {
		for change := range changes.ResultChan() {
			if m, ok := change.Object.(*corev1.ConfigMap); ok {
				mu.Lock()
				states[m.Name] = append(states[m.Name], state{m, time.Now().Add(by)})
				mu.Unlock()
			}
		}
	}()
	remove := w.cluster.PrependUserReactor(sim.Kubelet.User(), "get", "configmaps", func(a clienttesting.Action) (bool, runtime.Object, error) {
		mu.Lock()
		defer mu.Unlock()
		name := a.(clienttesting.GetAction).GetName()
		if a.GetNamespace() != namespace || len(states[name]) == 0 {
			return false, nil, nil
		}
		for len(states[name]) > 1 && time.Now().After(states[name][1].due) {
			states[name] = states[name][1:]
		}
		return true, states[name][0].DeepCopy(), nil
	})
	return func() {
		remove()
		changes.Stop()
	}, nil
}

// AddOperator starts a second operator without leader election. It acts like a leader that has lost its Lease and has
// yet to notice.
func (w *World) AddOperator() func() {
	options := w.operator.options
	options.LeaderElection, options.Log = false, options.Log.WithName("second")
	return sync.OnceFunc(w.operator.run(options))
}
