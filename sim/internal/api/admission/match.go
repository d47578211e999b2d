package admission

import (
	"slices"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// DefinitionFinalizer is the name of the controller that deletes the custom resources of a deleted CRD.
const DefinitionFinalizer = "crd-finalizer"

// exempt reports whether a request skips admission webhooks and policies. Writes to webhook and policy configurations
// skip them, so that a broken one can be removed. So do deletions of a deleted CRD's custom resources, which a real API
// server makes directly in its storage.
func exempt(req *Request) bool {
	return req.Resource.Group == registration.GroupName ||
		req.Operation == "DELETE" && req.User.GetName() == "system:serviceaccount:kube-system:"+DefinitionFinalizer
}

// ruleMatches reports whether an admission rule matches a request, and returns the API version that matched. Unless the
// match policy is Exact, a rule also matches the other versions of a custom resource.
func (c *Chain) ruleMatches(rule registration.RuleWithOperations, policy *registration.MatchPolicyType, req *Request) (version string, ok bool) {
	scope := ptr.Deref(rule.Scope, registration.AllScopes)
	if !covers(rule.Operations, registration.OperationType(req.Operation)) || !covers(rule.APIGroups, req.Resource.Group) ||
		scope != registration.AllScopes && (scope == registration.NamespacedScope) != req.Resource.Namespaced {
		return "", false
	}
	if !slices.ContainsFunc(rule.Resources, func(pattern string) bool {
		resource, subresource, _ := strings.Cut(pattern, "/")
		return (resource == "*" || resource == req.Resource.Resource) && (subresource == "*" || subresource == req.Subresource)
	}) {
		return "", false
	}
	if covers(rule.APIVersions, req.Resource.Version) {
		return req.Resource.Version, true
	}
	if ptr.Deref(policy, registration.Equivalent) == registration.Equivalent {
		for _, version := range rule.APIVersions {
			if c.catalog.Lookup(req.Resource.GroupResource().WithVersion(version)) != nil {
				return version, true
			}
		}
	}
	return "", false
}

func covers[T ~string](patterns []T, value T) bool {
	return slices.Contains(patterns, "*") || slices.Contains(patterns, value)
}

// selectorsMatch reports whether a request matches both a namespace selector and an object selector. A nil selector
// matches everything.
func (c *Chain) selectorsMatch(namespaces, objects *metav1.LabelSelector, req *Request) bool {
	subject := req.Object
	if subject == nil {
		subject = req.Old
	}
	if _, ok := subject.(*corev1.Namespace); ok && !selects(namespaces, subject) {
		return false
	}
	if namespace, ok := c.namespace(req.Namespace); ok && !selects(namespaces, namespace) {
		return false
	}
	return selects(objects, subject) || req.Old != nil && selects(objects, req.Old)
}

func selects(selector *metav1.LabelSelector, obj store.Object) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || err == nil && parsed.Matches(labels.Set(obj.GetLabels()))
}
