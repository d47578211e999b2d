package podspec

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
)

var resourceTypes = []check.Entry{
	check.Type[corev1.ResourceRequirements]{Check: checkResources, Default: func(r *corev1.ResourceRequirements) { RoundUp(r.Limits, r.Requests) }},
	check.Type[corev1.ResourceFieldSelector]{Check: checkResourceRef},
}

// RoundUp rounds each amount up to a thousandth, as the API stores it.
func RoundUp(lists ...corev1.ResourceList) {
	for _, list := range lists {
		for name, amount := range list {
			amount.RoundUp(resource.Milli)
			list[name] = amount
		}
	}
}

// extended reports whether a resource is one that a device plugin or an administrator has added.
func extended(name corev1.ResourceName) bool {
	return strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}

func hugePages(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

// CheckResourceName checks the name of a resource, which has a domain unless it is huge pages or one of those given.
func CheckResourceName(f check.Field, name corev1.ResourceName, standard ...string) {
	f.Is(&name, check.QualifiedName)
	f.Want(strings.Contains(string(name), "/") || strings.Contains(string(name), corev1.ResourceHugePagesPrefix) || slices.Contains(standard, string(name)),
		name, "must be a standard resource type or fully qualified")
}

// CheckAmount checks an amount of a resource. That of an extended resource must be a whole number.
func CheckAmount(f check.Field, name corev1.ResourceName, amount resource.Quantity) {
	f.Is(amount, check.Amount)
	f.Want(!extended(name) || strings.HasPrefix(string(name), "requests.") || amount.MilliValue()%1000 == 0, amount.String(), "must be an integer")
}

func checkResources(f check.Field, r *corev1.ResourceRequirements) {
	var pages, compute bool
	for key, list := range map[string]corev1.ResourceList{"limits": r.Limits, "requests": r.Requests} {
		for name, amount := range list {
			CheckResourceName(f.At(key).Key(string(name)), name, "cpu", "memory", "ephemeral-storage")
			CheckAmount(f.At(key).Key(string(name)), name, amount)
			pages, compute = pages || hugePages(name), compute || name == corev1.ResourceCPU || name == corev1.ResourceMemory
		}
	}
	f.Forbid(pages && !compute, "HugePages require cpu or memory")
	for name, request := range r.Requests {
		switch limit, limited := r.Limits[name]; {
		case !extended(name) && !hugePages(name):
			f.At("requests").Want(!limited || request.Cmp(limit) <= 0, request.String(), fmt.Sprintf("must be less than or equal to %s limit of %s", name, &limit))
		case f.At("limits").Require(limited, "Limit must be set for non overcommitable resources"):
			f.At("requests").Want(request.Cmp(limit) == 0, request.String(), fmt.Sprintf("must be equal to %s limit of %s", name, &limit))
		}
	}
}

func checkResourceRef(f check.Field, s *corev1.ResourceFieldSelector) {
	if !strings.Contains(s.Resource, "."+corev1.ResourceHugePagesPrefix) {
		f.At("resource").Is(s.Resource, check.OneOf("limits.cpu", "limits.memory", "limits.ephemeral-storage", "requests.cpu", "requests.memory", "requests.ephemeral-storage").Required())
	}
	switch _, name, _ := strings.Cut(s.Resource, "."); {
	case s.Divisor.IsZero():
	case name == "cpu":
		f.At("divisor").Is(s.Divisor.String(), check.OneOf("1m", "1"))
	case name == "memory" || name == "ephemeral-storage":
		f.At("divisor").Is(s.Divisor.String(), check.OneOf("1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"))
	}
}
