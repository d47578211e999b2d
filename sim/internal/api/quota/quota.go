// Package quota counts pods and PVCs against ResourceQuotas, for both the admission check and the controller.
package quota

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	apiquota "k8s.io/apiserver/pkg/quota/v1"
	podresource "k8s.io/component-helpers/resource"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// compute lists the resources that every container must specify once a ResourceQuota limits them.
var compute = []corev1.ResourceName{
	corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceRequestsCPU, corev1.ResourceRequestsMemory, corev1.ResourceLimitsCPU, corev1.ResourceLimitsMemory,
}

// Counted reports whether the simulator enforces ResourceQuota limits on the named resource.
func Counted(name corev1.ResourceName) bool {
	return slices.Contains(compute, name) || name == corev1.ResourcePods || name == corev1.ResourcePersistentVolumeClaims || name == corev1.ResourceRequestsStorage
}

// Used returns how much a namespace uses of each resource that a quota names.
func Used(s *store.Store, q *corev1.ResourceQuota) corev1.ResourceList {
	used := corev1.ResourceList{}
	for name := range q.Spec.Hard {
		used[name] = resource.MustParse("0")
	}
	for _, kind := range []string{"pods", "persistentvolumeclaims"} {
		for _, obj := range store.All[store.Object](s, corev1.Resource(kind), q.Namespace) {
			used = apiquota.Add(used, apiquota.Mask(usage(obj), apiquota.ResourceNames(used)))
		}
	}
	return used
}

// Check returns an error if a write would exceed a quota, or leaves out an amount that the quota requires. old is nil
// for a creation.
func Check(s *store.Store, q *corev1.ResourceQuota, obj, old runtime.Object) error {
	if pod, ok := obj.(*corev1.Pod); ok && old == nil {
		if unstated := unstated(q, pod); unstated != "" {
			return fmt.Errorf("failed quota: %s: must specify %s", q.Name, unstated)
		}
	}
	more := apiquota.RemoveZeros(apiquota.Mask(apiquota.SubtractWithNonNegativeResult(usage(obj), usage(old)), apiquota.ResourceNames(q.Status.Hard)))
	if len(more) == 0 {
		return nil
	}
	used := Used(s, q)
	if fits, over := apiquota.LessThanOrEqual(apiquota.Mask(apiquota.Add(used, more), apiquota.ResourceNames(more)), q.Status.Hard); !fits {
		return fmt.Errorf("exceeded quota: %s, requested: %s, used: %s, limited: %s", q.Name, list(more, over), list(used, over), list(q.Status.Hard, over))
	}
	return nil
}

func usage(obj runtime.Object) corev1.ResourceList {
	one := resource.MustParse("1")
	switch o := obj.(type) {
	case *corev1.PersistentVolumeClaim:
		return corev1.ResourceList{corev1.ResourcePersistentVolumeClaims: one, corev1.ResourceRequestsStorage: *o.Spec.Resources.Requests.Storage()}
	case *corev1.Pod:
		if o.Status.Phase == corev1.PodSucceeded || o.Status.Phase == corev1.PodFailed {
			return nil
		}
		used := named(podresource.PodRequests(o, podresource.PodResourcesOptions{}), podresource.PodLimits(o, podresource.PodResourcesOptions{}))
		used[corev1.ResourcePods] = one
		return used
	}
	return nil
}

// named returns requests and limits under the resource names that a ResourceQuota uses, such as "requests.cpu".
func named(requests, limits corev1.ResourceList) corev1.ResourceList {
	all := corev1.ResourceList{}
	for name, amount := range requests {
		all[name], all["requests."+name] = amount, amount
	}
	for name, amount := range limits {
		all["limits."+name] = amount
	}
	return all
}

func unstated(q *corev1.ResourceQuota, pod *corev1.Pod) string {
	var complaints []string
	for _, name := range slices.Sorted(maps.Keys(apiquota.Mask(q.Status.Hard, compute))) {
		var containers []string
		for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			if _, stated := named(c.Resources.Requests, c.Resources.Limits)[name]; !stated {
				containers = append(containers, c.Name)
			}
		}
		if slices.Sort(containers); len(containers) > 0 {
			complaints = append(complaints, fmt.Sprintf("%s for: %s", name, strings.Join(containers, ",")))
		}
	}
	return strings.Join(complaints, "; ")
}

func list(amounts corev1.ResourceList, names []corev1.ResourceName) string {
	var pairs []string
	for _, name := range slices.Sorted(slices.Values(names)) {
		amount := amounts[name]
		pairs = append(pairs, fmt.Sprintf("%s=%s", name, &amount))
	}
	return strings.Join(pairs, ",")
}

// Of lists the ResourceQuotas of a namespace.
func Of(s *store.Store, namespace string) []*corev1.ResourceQuota {
	return store.All[*corev1.ResourceQuota](s, corev1.Resource("resourcequotas"), namespace)
}
