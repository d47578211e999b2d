package steps

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/oldoperator"
)

// bystander watches a migration as the cluster's users would: the old kind, and the Services and pods of its namespace.
type bystander struct {
	stop    func()
	cluster string

	mu  sync.Mutex
	log []change
	now sight
}

// sight is the Services and the members' pods at one time.
type sight struct {
	services map[string]*corev1.Service
	pods     map[string]*corev1.Pod
}

func newSight() sight { return sight{map[string]*corev1.Service{}, map[string]*corev1.Pod{}} }

func (v sight) apply(c change, cluster string) {
	switch o := c.object.(type) {
	case *corev1.Service:
		if v.services[o.Name] = o; c.gone {
			delete(v.services, o.Name)
		}
	case *corev1.Pod:
		if v.pods[o.Name] = o; c.deleted() || o.Spec.Subdomain != cluster {
			delete(v.pods, o.Name)
		}
	}
}

func (v sight) selects(service string, pod *corev1.Pod) bool {
	s := v.services[service]
	return s != nil && labels.SelectorFromSet(s.Spec.Selector).Matches(labels.Set(pod.Labels))
}

func standBy(ctx context.Context, kube client.WithWatch, old oldoperator.Cluster) (*bystander, error) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	b := &bystander{cluster: old.Key.Name, now: newSight(), stop: func() {
		cancel()
		running.Wait()
	}}
	objects := &unstructured.UnstructuredList{}
	objects.SetGroupVersionKind(old.API.Kind())
	for _, list := range []client.ObjectList{objects, &corev1.ServiceList{}, &corev1.PodList{}} {
		stream, err := kube.Watch(ctx, list, client.InNamespace(old.Key.Namespace))
		if err != nil {
			b.stop()
			return nil, fmt.Errorf("watching the old cluster: %w", err)
		}
		running.Go(func() { b.record(stream) })
	}
	return b, nil
}

func (b *bystander) record(stream watch.Interface) {
	defer stream.Stop()
	for event := range stream.ResultChan() {
		if object, ok := event.Object.(client.Object); ok && event.Type != watch.Bookmark {
			c := change{object: object, gone: event.Type == watch.Deleted}
			b.mu.Lock()
			b.log = append(b.log, c)
			b.now.apply(c, b.cluster)
			b.mu.Unlock()
		}
	}
}

// reachable names the ready pods that the client Service leads to, or the headless one while there is no other.
func (b *bystander) reachable() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	service := b.cluster + "-client"
	if b.now.services[service] == nil {
		service = b.cluster
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(b.now.pods)), func(name string) bool {
		return !podReady(b.now.pods[name]) || !b.now.selects(service, b.now.pods[name])
	})
}

// replay visits each change, with what there was to see after it.
func (b *bystander) replay(visit func(change, sight)) {
	b.mu.Lock()
	history := slices.SortedStableFunc(slices.Values(b.log), func(a, b change) int {
		order, _ := resourceversion.CompareResourceVersion(a.object.GetResourceVersion(), b.object.GetResourceVersion())
		return order
	})
	b.mu.Unlock()
	then := newSight()
	for _, c := range history {
		then.apply(c, b.cluster)
		visit(c, then)
	}
}
