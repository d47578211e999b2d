// Package quota counts objects and their resources against ResourceQuotas, for both the admission check and the controller.
package quota

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiquota "k8s.io/apiserver/pkg/quota/v1"
	podresource "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
	"github.com/holdfast-etcd/holdfast/sim/internal/podstate"
)

// compute lists the resources that every container must specify once a ResourceQuota limits them.
var compute = []corev1.ResourceName{
	corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceRequestsCPU, corev1.ResourceRequestsMemory, corev1.ResourceLimitsCPU, corev1.ResourceLimitsMemory,
}

var (
	// CountNames lists the resources that a quota can count by their plain names. Any other is "count/RESOURCE.GROUP".
	CountNames = []string{
		"configmaps", "persistentvolumeclaims", "pods", "replicationcontrollers", "resourcequotas", "secrets", "services", "services.loadbalancers", "services.nodeports",
	}
	// StandardNames lists all that a quota can name without a domain.
	StandardNames = append([]string{
		"cpu", "memory", "storage", "ephemeral-storage", "limits.cpu", "limits.memory", "limits.ephemeral-storage",
		"requests.cpu", "requests.memory", "requests.storage", "requests.ephemeral-storage",
	}, CountNames...)
)

// Used returns how much a namespace uses of each resource that a quota names.
func Used(s *store.Store, q *corev1.ResourceQuota) corev1.ResourceList {
	used := corev1.ResourceList{}
	for name := range q.Spec.Hard {
		used[name] = resource.MustParse("0")
	}
	for kind, objects := range s.Contents(q.Namespace) {
		for _, obj := range objects {
			used = apiquota.Add(used, apiquota.Mask(usage(q, kind, obj), apiquota.ResourceNames(used)))
		}
	}
	return used
}

// Check returns an error if a write would exceed a quota, or leaves out an amount that the quota requires. old is nil
// for a creation.
func Check(s *store.Store, q *corev1.ResourceQuota, kind schema.GroupResource, obj, old store.Object) error {
	if pod, ok := obj.(*corev1.Pod); ok && old == nil && inScope(q, pod) {
		if unstated := unstated(q, pod); unstated != "" {
			return fmt.Errorf("failed quota: %s: must specify %s", q.Name, unstated)
		}
	}
	more := apiquota.RemoveZeros(apiquota.Mask(apiquota.SubtractWithNonNegativeResult(usage(q, kind, obj), usage(q, kind, old)), apiquota.ResourceNames(q.Status.Hard)))
	if len(more) == 0 {
		return nil
	}
	used := Used(s, q)
	if fits, over := apiquota.LessThanOrEqual(apiquota.Mask(apiquota.Add(used, more), apiquota.ResourceNames(more)), q.Status.Hard); !fits {
		return fmt.Errorf("exceeded quota: %s, requested: %s, used: %s, limited: %s", q.Name, list(more, over), list(used, over), list(q.Status.Hard, over))
	}
	return nil
}

// usage returns what an object, which may be nil, counts as for a quota.
func usage(q *corev1.ResourceQuota, kind schema.GroupResource, obj store.Object) corev1.ResourceList {
	if obj == nil || !inScope(q, obj) {
		return nil
	}
	one := resource.MustParse("1")
	used := corev1.ResourceList{corev1.ResourceName("count/" + kind.String()): one}
	if slices.Contains(CountNames, kind.String()) {
		used[corev1.ResourceName(kind.Resource)] = one
	}
	switch o := obj.(type) {
	case *corev1.PersistentVolumeClaim:
		class := corev1.ResourceName(ptr.Deref(o.Spec.StorageClassName, "") + ".storageclass.storage.k8s.io/")
		size := *o.Spec.Resources.Requests.Storage()
		used[corev1.ResourceRequestsStorage], used[class+corev1.ResourceRequestsStorage], used[class+corev1.ResourcePersistentVolumeClaims] = size, size, one
	case *corev1.Service:
		if o.Spec.Type == corev1.ServiceTypeLoadBalancer {
			used[corev1.ResourceServicesLoadBalancers] = one
		}
		for _, port := range o.Spec.Ports {
			if port.NodePort != 0 {
				used = apiquota.Add(used, corev1.ResourceList{corev1.ResourceServicesNodePorts: one})
			}
		}
	case *corev1.Pod:
		if podstate.Finished(o) {
			delete(used, corev1.ResourcePods)
		} else {
			maps.Copy(used, named(podresource.PodRequests(o, podresource.PodResourcesOptions{}), podresource.PodLimits(o, podresource.PodResourcesOptions{})))
		}
	}
	return used
}

// inScope reports whether an object is in all of a quota's scopes. Only pods are in any.
func inScope(q *corev1.ResourceQuota, obj store.Object) bool {
	scopes := slices.Clone(ptr.Deref(q.Spec.ScopeSelector, corev1.ScopeSelector{}).MatchExpressions)
	for _, name := range q.Spec.Scopes {
		scopes = append(scopes, corev1.ScopedResourceSelectorRequirement{ScopeName: name, Operator: corev1.ScopeSelectorOpExists})
	}
	pod, isPod := obj.(*corev1.Pod)
	return !slices.ContainsFunc(scopes, func(s corev1.ScopedResourceSelectorRequirement) bool {
		if !isPod {
			return true
		}
		class, bounded, bestEffort := pod.Spec.PriorityClassName, pod.Spec.ActiveDeadlineSeconds != nil, pod.Status.QOSClass == corev1.PodQOSBestEffort
		return !map[corev1.ResourceQuotaScope]bool{
			"Terminating": bounded, "NotTerminating": !bounded, "BestEffort": bestEffort, "NotBestEffort": !bestEffort,
			"PriorityClass": map[corev1.ScopeSelectorOperator]bool{
				"In": slices.Contains(s.Values, class), "NotIn": !slices.Contains(s.Values, class), "Exists": class != "", "DoesNotExist": class == "",
			}[s.Operator],
		}[s.ScopeName]
	})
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
