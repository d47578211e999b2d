package endpoints

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
)

var endpointSlices = discoveryv1.Resource("endpointslices")

const (
	sliceManager  = "endpointslice-controller.k8s.io"
	mirrorManager = "endpointslicemirroring-controller.k8s.io"
)

// mirror copies the Endpoints of a Service with no selector, which may be nil, into EndpointSlices.
func (r *reconciler) mirror(ctx context.Context, service *corev1.Service, from *corev1.Endpoints) error {
	if from == nil || from.Labels[discoveryv1.LabelSkipMirror] == "true" {
		return nil // The garbage collector removes the slices of Endpoints that are gone.
	}
	var backends []backend
	for _, subset := range from.Subsets {
		for i, address := range slices.Concat(subset.Addresses, subset.NotReadyAddresses) {
			backends = append(backends, backend{address: address, ports: subset.Ports, serving: i < len(subset.Addresses)})
		}
	}
	return controller.IgnoreTerminatingNamespace(r.writeSlices(ctx, service, from, mirrorManager, backends))
}

// writeSlices keeps one EndpointSlice for each set of ports. A Service that selects no pod has one empty slice.
func (r *reconciler) writeSlices(ctx context.Context, service *corev1.Service, owner store.Object, manager string, backends []backend) (err error) {
	api := r.Client.DiscoveryV1().EndpointSlices(service.Namespace)
	stored := store.Where(r.store, endpointSlices, service.Namespace, func(s *discoveryv1.EndpointSlice) bool { return metav1.IsControlledBy(s, owner) })
	groups := byPorts(backends)
	if len(groups) == 0 && manager == sliceManager {
		groups = [][]backend{nil}
	}
	for i, group := range groups {
		slice := &discoveryv1.EndpointSlice{
			ObjectMeta: metav1.ObjectMeta{
				GenerateName: service.Name + "-", OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GetObjectKind().GroupVersionKind())},
			},
			AddressType: discoveryv1.AddressType(service.Spec.IPFamilies[0]),
		}
		if i < len(stored) {
			slice = stored[i].DeepCopy()
		}
		slice.Labels = labelsOf(service, labels.Set{discoveryv1.LabelServiceName: service.Name, discoveryv1.LabelManagedBy: manager})
		if fill(slice, group, service.Spec.PublishNotReadyAddresses); i >= len(stored) {
			_, err = api.Create(ctx, slice, metav1.CreateOptions{})
		} else if !equality.Semantic.DeepEqual(slice, stored[i]) {
			_, err = api.Update(ctx, slice, metav1.UpdateOptions{})
		}
		if err != nil {
			return err
		}
	}
	for _, extra := range stored[min(len(groups), len(stored)):] {
		err = errors.Join(err, controller.IgnoreNotFound(api.Delete(ctx, extra.Name, metav1.DeleteOptions{})))
	}
	return err
}

func fill(slice *discoveryv1.EndpointSlice, group []backend, publishAll bool) {
	slice.Endpoints, slice.Ports = nil, nil
	for _, b := range group {
		e := discoveryv1.Endpoint{
			Addresses: []string{b.address.IP}, NodeName: b.address.NodeName, TargetRef: b.address.TargetRef,
			Conditions: discoveryv1.EndpointConditions{Ready: new(publishAll || b.serving && !b.terminating), Serving: &b.serving, Terminating: &b.terminating},
		}
		if b.address.Hostname != "" {
			e.Hostname = &b.address.Hostname
		}
		slice.Endpoints = append(slice.Endpoints, e)
	}
	if len(group) > 0 {
		for _, p := range group[0].ports {
			slice.Ports = append(slice.Ports, discoveryv1.EndpointPort{Name: &p.Name, Port: &p.Port, Protocol: &p.Protocol, AppProtocol: p.AppProtocol})
		}
	}
}
