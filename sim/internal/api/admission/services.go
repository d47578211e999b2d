package admission

import (
	"context"
	"errors"
	"net/netip"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// allocator hands out cluster IPs in rotation, so that two Services that are being created at once, and are not in the
// store yet, still get different addresses.
type allocator struct {
	mu   sync.Mutex
	last netip.Addr
}

func (a *allocator) next(within netip.Prefix, taken sets.Set[string]) (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for range len(taken) + 1 {
		if a.last = a.last.Next(); !within.Contains(a.last) {
			a.last = within.Addr().Next()
		}
		if !taken.Has(a.last.String()) {
			return a.last.String(), nil
		}
	}
	return "", errors.New("failed to allocate a serviceIP: range is full")
}

// allocateService gives a Service its cluster IP, and keeps that IP when an update leaves the field empty.
func (c *Chain) allocateService(_ context.Context, req *Request) error {
	service, ok := req.Object.(*corev1.Service)
	if !ok || req.Subresource != "" || service.Spec.Type == corev1.ServiceTypeExternalName {
		return nil
	}
	spec := &service.Spec
	if spec.ClusterIP == "" && len(spec.ClusterIPs) > 0 {
		spec.ClusterIP = spec.ClusterIPs[0]
	}
	if old, ok := req.Old.(*corev1.Service); ok && old.Spec.ClusterIP != "" {
		if spec.ClusterIP == "" {
			spec.ClusterIP = old.Spec.ClusterIP
		}
	} else if err := c.chooseAddress(service); err != nil {
		return err
	}
	spec.ClusterIPs = []string{spec.ClusterIP}
	spec.IPFamilies = []corev1.IPFamily{corev1.IPv4Protocol}
	if c.config.ServiceRange.Addr().Is6() {
		spec.IPFamilies = []corev1.IPFamily{corev1.IPv6Protocol}
	}
	if spec.IPFamilyPolicy == nil {
		spec.IPFamilyPolicy = new(corev1.IPFamilyPolicySingleStack)
	}
	return nil
}

func (c *Chain) chooseAddress(service *corev1.Service) (err error) {
	wanted := service.Spec.ClusterIP
	if wanted == corev1.ClusterIPNone {
		return nil
	}
	taken := sets.New[string]()
	for _, other := range store.All[*corev1.Service](c.store, corev1.Resource("services"), "") {
		if store.KeyOf(other) != store.KeyOf(service) {
			taken.Insert(other.Spec.ClusterIP)
		}
	}
	if wanted == "" {
		service.Spec.ClusterIP, err = c.services.next(c.config.ServiceRange, taken)
		return err
	}
	if address, err := netip.ParseAddr(wanted); err != nil || !c.config.ServiceRange.Contains(address) || taken.Has(wanted) {
		return apierrors.NewInvalid(service.GroupVersionKind().GroupKind(), service.Name, field.ErrorList{
			field.Invalid(field.NewPath("spec", "clusterIPs"), []string{wanted}, "must be a free address in "+c.config.ServiceRange.String()),
		})
	}
	return nil
}
