// Package endpoints keeps the Endpoints and EndpointSlices of Services. The simulated network finds a Service's pods by
// itself, so they are for the programs that read them.
package endpoints

import (
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
	"github.com/holdfast-etcd/holdfast/sim/internal/podport"
	"github.com/holdfast-etcd/holdfast/sim/internal/podstate"
)

var (
	services      = corev1.Resource("services")
	pods          = corev1.Resource("pods")
	endpointLists = corev1.Resource("endpoints")
)

const (
	managedByLabel = "endpoints.kubernetes.io/managed-by"
	managerName    = "endpoint-controller"
)

type reconciler struct {
	controller.Env
	store *store.Store
}

// New returns the controller of both kinds, which also mirrors the Endpoints that users write into EndpointSlices.
func New(env controller.Env, s *store.Store) controller.Runner {
	r := &reconciler{env, s}
	queue := controller.NewQueue(env, r.sync)
	selectors := map[store.Key]labels.Selector{} // Only the observer uses it, under the store's lock.
	changed := func(change store.Change) {
		switch key := store.KeyOf(change.Object()); change.Resource {
		case services:
			if delete(selectors, key); change.New != nil && len(change.New.(*corev1.Service).Spec.Selector) > 0 {
				selectors[key] = labels.SelectorFromValidatedSet(change.New.(*corev1.Service).Spec.Selector)
			}
			queue.Add(key)
		case endpointLists:
			if selectors[key] == nil || change.New == nil {
				queue.Add(key)
			}
		case endpointSlices:
			if change.New == nil {
				queue.Add(store.Key{Namespace: key.Namespace, Name: change.Old.GetLabels()[discoveryv1.LabelServiceName]})
			}
		case pods:
			for service, selector := range selectors {
				if service.Namespace == key.Namespace && (selector.Matches(labels.Set(change.Object().GetLabels())) || change.Old != nil && selector.Matches(labels.Set(change.Old.GetLabels()))) {
					queue.Add(service)
				}
			}
		}
	}
	s.Observe(changed)
	return queue
}

// backend is a pod that a Service selects, with the Service's ports as that pod has them.
type backend struct {
	address              corev1.EndpointAddress
	ports                []corev1.EndpointPort
	serving, terminating bool
}

func (r *reconciler) sync(ctx context.Context, key store.Key) error {
	api := r.Client.CoreV1().Endpoints(key.Namespace)
	service, served := store.Find[*corev1.Service](r.store, services, key.Namespace, key.Name)
	stored, exists := store.Find[*corev1.Endpoints](r.store, endpointLists, key.Namespace, key.Name)
	switch {
	case !served && exists && stored.Labels[managedByLabel] == managerName:
		return controller.IgnoreNotFound(api.Delete(ctx, key.Name, *metav1.NewPreconditionDeleteOptions(string(stored.UID))))
	case !served || service.DeletionTimestamp != nil || service.Spec.Type == corev1.ServiceTypeExternalName:
		return nil
	case len(service.Spec.Selector) == 0:
		return r.mirror(ctx, service, stored)
	}
	backends := r.backends(service)
	wanted := &corev1.Endpoints{
		ObjectMeta: metav1.ObjectMeta{Name: key.Name, Labels: labelsOf(service, labels.Set{managedByLabel: managerName})},
		Subsets:    subsets(service, backends),
	}
	var err error
	if !exists {
		_, err = api.Create(ctx, wanted, metav1.CreateOptions{})
	} else if !maps.Equal(stored.Labels, wanted.Labels) || !equality.Semantic.DeepEqual(stored.Subsets, wanted.Subsets) {
		updated := stored.DeepCopy()
		updated.Labels, updated.Subsets = wanted.Labels, wanted.Subsets
		_, err = api.Update(ctx, updated, metav1.UpdateOptions{})
	}
	return controller.IgnoreTerminatingNamespace(errors.Join(err, r.writeSlices(ctx, service, service, sliceManager, backends)))
}

func labelsOf(service *corev1.Service, own labels.Set) map[string]string {
	if service.Spec.ClusterIP == corev1.ClusterIPNone {
		own[corev1.IsHeadlessService] = ""
	}
	return labels.Merge(service.Labels, own)
}

func (r *reconciler) backends(service *corev1.Service) (all []backend) {
	selector := labels.SelectorFromValidatedSet(service.Spec.Selector)
	selected := func(pod *corev1.Pod) bool {
		return pod.Status.PodIP != "" && !podstate.Finished(pod) && selector.Matches(labels.Set(pod.Labels))
	}
	for _, pod := range store.Where(r.store, pods, service.Namespace, selected) {
		b := backend{
			address: corev1.EndpointAddress{
				IP: pod.Status.PodIP, NodeName: &pod.Spec.NodeName, TargetRef: &corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
			},
			terminating: pod.DeletionTimestamp != nil,
			serving:     podstate.Ready(pod),
		}
		if pod.Spec.Subdomain == service.Name {
			b.address.Hostname = pod.Spec.Hostname
		}
		for _, p := range service.Spec.Ports {
			if number, ok := podport.Number(pod, p.TargetPort); ok {
				b.ports = append(b.ports, corev1.EndpointPort{Name: p.Name, Port: int32(number), Protocol: p.Protocol, AppProtocol: p.AppProtocol})
			}
		}
		all = append(all, b)
	}
	return all
}

// byPorts groups the backends that have the same ports.
func byPorts(backends []backend) (groups [][]backend) {
	for _, b := range backends {
		i := slices.IndexFunc(groups, func(group []backend) bool { return equality.Semantic.DeepEqual(group[0].ports, b.ports) })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], b)
	}
	return groups
}

func subsets(service *corev1.Service, backends []backend) (all []corev1.EndpointSubset) {
	publishAll := service.Spec.PublishNotReadyAddresses
	for _, group := range byPorts(slices.DeleteFunc(slices.Clone(backends), func(b backend) bool {
		return b.terminating && !publishAll || len(b.ports) == 0 && len(service.Spec.Ports) > 0
	})) {
		subset := corev1.EndpointSubset{Ports: group[0].ports}
		for _, b := range group {
			if b.serving || publishAll {
				subset.Addresses = append(subset.Addresses, b.address)
			} else {
				subset.NotReadyAddresses = append(subset.NotReadyAddresses, b.address)
			}
		}
		all = append(all, subset)
	}
	return all
}
