// Package kubelet runs the pods of every node. Each pod has a worker that
// compares the pod with its containers whenever either changes.
package kubelet

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
	"github.com/holdfast-etcd/holdfast/sim/internal/disk"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/cri"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/kubelet/podenv"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/kubelet/podvolume"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/network"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/pagecache"
)

// Machine holds what the kubelet needs from the rest of the simulator to run pods.
type Machine struct {
	Runtime cri.Runtime
	Volumes podvolume.Backend
	Network *network.Network
	// PageCache records what containers have synced to their volumes. It may be nil.
	PageCache *pagecache.Cache
	// Layout says where the logs and the containers' root folders go.
	Layout disk.Layout
	Token  podvolume.Token
	// Services lists the Services of a namespace, with no lag.
	Services func(namespace string) []*corev1.Service
	// Resumable keeps pods' own volumes when the kubelet stops, as a node does over a reboot.
	Resumable bool
}

// Kubelet runs the pods of every node. It implements controller.Runner.
type Kubelet struct {
	controller.Env
	Machine
	nodes    corelisters.NodeLister
	resolver podenv.Resolver
	storage  *podvolume.Node
	running  sync.WaitGroup

	mu sync.Mutex
	// ctx is the context of Run, and is nil while that is not running.
	ctx     context.Context
	workers map[types.UID]*worker
	off     map[string]bool
}

// New returns the kubelet of all nodes.
func New(env controller.Env, machine Machine) *Kubelet {
	core := env.Informers.Core().V1()
	k := &Kubelet{
		Env: env, Machine: machine,
		nodes:   core.Nodes().Lister(),
		workers: map[types.UID]*worker{}, off: map[string]bool{},
	}
	k.resolver = podenv.Resolver{Client: env.Client, Nodes: k.nodes, Services: machine.Services}
	k.storage = &podvolume.Node{
		Env: env, Backend: machine.Volumes, Resolver: k.resolver, Claims: core.PersistentVolumeClaims().Lister(), Token: machine.Token,
		PersistentVolumes: core.PersistentVolumes().Lister(),
	}
	// Adding a handler fails only on a stopped informer.
	_, _ = core.Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(obj any) { k.observe(obj.(*corev1.Pod)) },
		UpdateFunc: func(before, after any) {
			if old := before.(*corev1.Pod); old.UID != after.(*corev1.Pod).UID {
				k.forget(old)
			}
			k.observe(after.(*corev1.Pod))
		},
		DeleteFunc: func(obj any) {
			if tombstone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
				obj = tombstone.Obj
			}
			k.forget(obj.(*corev1.Pod))
		},
	})
	controller.OnChange(core.Nodes().Informer(), func(node *corev1.Node) {
		k.wakeMatching(func(pod *corev1.Pod) bool { return pod.Spec.NodeName == node.Name })
	})
	controller.OnChange(core.PersistentVolumeClaims().Informer(), func(claim *corev1.PersistentVolumeClaim) {
		k.wakeUsersOf(claim.Namespace, claim.Name)
	})
	controller.OnChange(core.PersistentVolumes().Informer(), func(pv *corev1.PersistentVolume) {
		if claim := pv.Spec.ClaimRef; claim != nil {
			k.wakeUsersOf(claim.Namespace, claim.Name)
		}
	})
	machine.Volumes.OnDetach(func() {
		k.wakeMatching(func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodPending })
	})
	return k
}

// Run implements controller.Runner. When it returns, no container is running.
func (k *Kubelet) Run(ctx context.Context) {
	k.mu.Lock()
	k.ctx = ctx
	for _, w := range k.workers {
		k.launch(w)
	}
	k.mu.Unlock()
	<-ctx.Done()
	k.mu.Lock()
	k.ctx = nil
	k.mu.Unlock()
	k.running.Wait()
}

func (k *Kubelet) observe(pod *corev1.Pod) {
	if pod.Spec.NodeName == "" {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if w := k.workers[pod.UID]; w != nil {
		w.setPod(pod)
		return
	}
	w := newWorker(k, pod)
	k.workers[pod.UID] = w
	if k.ctx != nil {
		k.launch(w)
	}
}

func (k *Kubelet) forget(pod *corev1.Pod) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if w := k.workers[pod.UID]; w != nil {
		w.gone.Store(true)
		w.wake()
	}
}

// launch starts a worker's goroutine. The caller holds the lock.
func (k *Kubelet) launch(w *worker) {
	ctx := k.ctx
	k.running.Go(func() {
		w.loop(ctx)
		k.mu.Lock()
		defer k.mu.Unlock()
		delete(k.workers, w.latest.Load().UID)
	})
}

func (k *Kubelet) matching(match func(*corev1.Pod) bool) (found []*worker) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, w := range k.workers {
		if match(w.latest.Load()) {
			found = append(found, w)
		}
	}
	return found
}

func (k *Kubelet) wakeMatching(match func(*corev1.Pod) bool) {
	for _, w := range k.matching(match) {
		w.wake()
	}
}

func (k *Kubelet) wakeUsersOf(namespace, claim string) {
	k.wakeMatching(func(pod *corev1.Pod) bool { return pod.Namespace == namespace && disk.Uses(pod, claim) })
}

// find returns the worker and the named container of the pod that now has the given name.
func (k *Kubelet) find(namespace, pod, name string) (*worker, *container, error) {
	for _, w := range k.matching(func(p *corev1.Pod) bool { return p.Namespace == namespace && p.Name == pod }) {
		if w.gone.Load() {
			continue
		}
		for _, c := range w.containers {
			if c.name == name {
				return w, c, nil
			}
		}
		return nil, nil, fmt.Errorf("pod %s/%s has no container %q", namespace, pod, name)
	}
	return nil, nil, fmt.Errorf("no node has a pod %s/%s", namespace, pod)
}
