package admission

import (
	"context"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiquota "k8s.io/apiserver/pkg/quota/v1"
	podresource "k8s.io/component-helpers/resource"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

func (c *Chain) limits(req *Request, of corev1.LimitType) (items []corev1.LimitRangeItem) {
	for _, r := range store.All[*corev1.LimitRange](c.store, corev1.Resource("limitranges"), req.Namespace) {
		for _, item := range r.Spec.Limits {
			if item.Type == of {
				items = append(items, item)
			}
		}
	}
	return items
}

// defaultResources gives each container of a new pod the requests and limits that its namespace's LimitRanges supply.
func (c *Chain) defaultResources(req *Request, pod *corev1.Pod) {
	var set []string
	fill := func(list *corev1.ResourceList, defaults corev1.ResourceList, what string) {
		var names []string
		for name, amount := range defaults {
			if _, stated := (*list)[name]; !stated {
				*list, names = apiquota.Add(*list, corev1.ResourceList{name: amount}), append(names, string(name))
			}
		}
		if slices.Sort(names); names != nil {
			set = append(set, strings.Join(names, ", ")+what)
		}
	}
	for _, item := range c.limits(req, corev1.LimitTypeContainer) {
		for i, containers := range [][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
			for j := range containers {
				of := " for " + []string{"", "init "}[i] + "container " + containers[j].Name
				fill(&containers[j].Resources.Requests, item.DefaultRequest, " request"+of)
				fill(&containers[j].Resources.Limits, item.Default, " limit"+of)
			}
		}
	}
	if set != nil {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "kubernetes.io/limit-ranger", "LimitRanger plugin set: "+strings.Join(set, "; "))
	}
}

// enforceLimits refuses a new pod, or a claim, whose resources are outside a LimitRange.
func (c *Chain) enforceLimits(_ context.Context, req *Request) error {
	var problems []string
	test := func(of corev1.LimitType, requests, limits corev1.ResourceList) {
		for _, item := range c.limits(req, of) {
			problems = append(problems, outside(item, requests, limits)...)
		}
	}
	switch obj := req.Object.(type) {
	case *corev1.Pod:
		if req.Operation == admissionv1.Create {
			for _, container := range slices.Concat(obj.Spec.Containers, obj.Spec.InitContainers) {
				test(corev1.LimitTypeContainer, container.Resources.Requests, container.Resources.Limits)
			}
			test(corev1.LimitTypePod, podresource.PodRequests(obj, podresource.PodResourcesOptions{}), podresource.PodLimits(obj, podresource.PodResourcesOptions{}))
		}
	case *corev1.PersistentVolumeClaim:
		if req.Subresource == "" && obj.DeletionTimestamp == nil {
			test(corev1.LimitTypePersistentVolumeClaim, obj.Spec.Resources.Requests, obj.Spec.Resources.Requests)
		}
	}
	if slices.Sort(problems); problems != nil {
		return req.forbidden("%s", strings.Join(slices.Compact(problems), ", "))
	}
	return nil
}

func outside(item corev1.LimitRangeItem, requests, limits corev1.ResourceList) (problems []string) {
	compare := func(bounds, amounts corev1.ResourceList, bound, what string, wrong int) {
		for name, allowed := range bounds {
			rule := fmt.Sprintf("%s %s usage per %s is %s", bound, name, item.Type, &allowed)
			if amount, stated := amounts[name]; !stated {
				problems = append(problems, fmt.Sprintf("%s.  No %s is specified", rule, what))
			} else if amount.Cmp(allowed) == wrong {
				problems = append(problems, fmt.Sprintf("%s, but %s is %s", rule, what, &amount))
			}
		}
	}
	compare(item.Min, requests, "minimum", "request", -1)
	if item.Type == corev1.LimitTypePersistentVolumeClaim {
		compare(item.Max, requests, "maximum", "request", 1)
	} else {
		compare(item.Max, limits, "maximum", "limit", 1)
	}
	for name, most := range item.MaxLimitRequestRatio {
		request, limit := requests[name], limits[name]
		if ratio := limit.AsApproximateFloat64() / request.AsApproximateFloat64(); limit.IsZero() || ratio > most.AsApproximateFloat64() {
			problems = append(problems, fmt.Sprintf("%s max limit to request ratio per %s is %s, but provided ratio is %f", name, item.Type, &most, ratio))
		}
	}
	return problems
}
