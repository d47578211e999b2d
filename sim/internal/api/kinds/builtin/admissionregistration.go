package builtin

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	registration "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/util/webhook"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/expressions"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

func admissionregistrationGroup() rules.Group {
	kind := rules.Plain{Generation: true, RequireVersion: true, AnyFinalizer: true}
	return rules.Group{Types: admissionTypes, Kinds: rules.Kinds{
		"mutatingwebhookconfigurations.admissionregistration.k8s.io":     kind,
		"validatingwebhookconfigurations.admissionregistration.k8s.io":   kind,
		"validatingadmissionpolicies.admissionregistration.k8s.io":       kind,
		"validatingadmissionpolicybindings.admissionregistration.k8s.io": kind,
	}}
}

var (
	failurePolicy   = check.OneOf("Fail", "Ignore")
	matchPolicy     = check.OneOf("Equivalent", "Exact")
	matchConditions = check.Of(func(f check.Field, conditions []registration.MatchCondition) {
		names := sets.New[string]()
		for i, c := range conditions {
			f.Index(i).At("name").Unique(c.Name, names)
		}
	})
)

// expression returns the rule that a text is CEL whose value has the given type.
func expression(result *cel.Type) check.Rule {
	return check.Text(func(source string) []string {
		program, err := expressions.Compile(source)
		if err != nil {
			return []string{"compilation failed: " + err.Error()}
		}
		if !result.IsAssignableType(program.Result) && !program.Result.IsExactType(cel.DynType) {
			return []string{fmt.Sprintf("must evaluate to %v but got %v", result, program.Result)}
		}
		return nil
	})
}

var variableUse = regexp.MustCompile(`(?:^|[^\w.'"])variables\.(\w+)`)

// webhookFields returns the rules that mutating and validating webhooks share, added to those given.
func webhookFields(own check.Fields) check.Fields {
	maps.Copy(own, check.Fields{
		"name":            check.Of(func(f check.Field, name string) { f.Add(validation.IsFullyQualifiedName(f.Path, name)...) }).Required(),
		"failurePolicy":   failurePolicy,
		"matchPolicy":     matchPolicy,
		"matchConditions": matchConditions,
		"sideEffects":     check.OneOf("None", "NoneOnDryRun").Required(),
		"timeoutSeconds":  check.Between(1, 30),
		"admissionReviewVersions": check.Of(func(f check.Field, versions []string) {
			f.Is(versions, check.DNS1035Label)
			check.Distinct(f, versions)
			f.Want(slices.Contains(versions, "v1") || slices.Contains(versions, "v1beta1"), versions, "must include at least one of v1, v1beta1")
		}),
	})
	return own
}

func defaultMatching(policy **registration.MatchPolicyType, namespaces, objects **metav1.LabelSelector) {
	check.Default(policy, new(registration.Equivalent))
	check.Default(namespaces, &metav1.LabelSelector{})
	check.Default(objects, &metav1.LabelSelector{})
}

func checkWebhookNames[T any](name func(T) string) check.Fields {
	return check.Fields{"webhooks": check.Of(func(f check.Field, hooks []T) {
		names := sets.New[string]()
		for i, h := range hooks {
			f.Index(i).At("name").Unique(name(h), names)
		}
	})}
}

var admissionTypes = []check.Entry{
	check.Type[registration.MutatingWebhookConfiguration]{Fields: checkWebhookNames(func(h registration.MutatingWebhook) string { return h.Name })},
	check.Type[registration.ValidatingWebhookConfiguration]{Fields: checkWebhookNames(func(h registration.ValidatingWebhook) string { return h.Name })},
	check.Type[registration.MutatingWebhook]{
		Fields: webhookFields(check.Fields{"reinvocationPolicy": check.OneOf("IfNeeded", "Never")}),
		Default: func(h *registration.MutatingWebhook) {
			defaultMatching(&h.MatchPolicy, &h.NamespaceSelector, &h.ObjectSelector)
			check.Default(&h.FailurePolicy, new(registration.Fail))
			check.Default(&h.TimeoutSeconds, new(int32(10)))
			check.Default(&h.ReinvocationPolicy, new(registration.NeverReinvocationPolicy))
		},
	},
	check.Type[registration.ValidatingWebhook]{
		Fields: webhookFields(check.Fields{}),
		Default: func(h *registration.ValidatingWebhook) {
			defaultMatching(&h.MatchPolicy, &h.NamespaceSelector, &h.ObjectSelector)
			check.Default(&h.FailurePolicy, new(registration.Fail))
			check.Default(&h.TimeoutSeconds, new(int32(10)))
		},
	},
	check.Type[registration.ServiceReference]{Default: func(s *registration.ServiceReference) { check.Default(&s.Port, new(int32(443))) }},
	check.Type[registration.WebhookClientConfig]{Check: func(f check.Field, c *registration.WebhookClientConfig) {
		switch s := c.Service; {
		case !f.Require((c.URL == nil) != (s == nil), "exactly one of url or service is required"):
		case s == nil:
			f.Add(webhook.ValidateWebhookURL(f.At("url").Path, *c.URL, true)...)
		default:
			f.Add(webhook.ValidateWebhookService(f.At("service").Path, s.Name, s.Namespace, s.Path, *s.Port)...)
		}
	}},
	check.Type[registration.RuleWithOperations]{
		Fields: check.Fields{"operations": check.OneOf("*", "CONNECT", "CREATE", "DELETE", "UPDATE").Required()},
		Check: func(f check.Field, r *registration.RuleWithOperations) {
			checkWildcard(f.At("operations"), r.Operations)
		},
	},
	check.Type[registration.Rule]{
		Default: func(r *registration.Rule) { check.Default(&r.Scope, new(registration.AllScopes)) },
		Fields: check.Fields{
			"apiGroups": check.Required, "apiVersions": check.NotEmpty.Required(), "resources": check.NotEmpty.Required(), "scope": check.OneOf("*", "Cluster", "Namespaced"),
		},
		Check: func(f check.Field, r *registration.Rule) {
			checkWildcard(f.At("apiGroups"), r.APIGroups)
			checkWildcard(f.At("apiVersions"), r.APIVersions)
			checkWildcard(f.At("resources"), slices.DeleteFunc(slices.Clone(r.Resources), func(s string) bool { return strings.Contains(s, "/") }))
		},
	},
	check.Type[registration.MatchCondition]{Fields: check.Fields{"name": check.QualifiedName.Required(), "expression": expression(cel.BoolType).Required()}},

	check.Type[registration.ValidatingAdmissionPolicySpec]{
		Default: func(s *registration.ValidatingAdmissionPolicySpec) {
			check.Default(&s.FailurePolicy, new(registration.Fail))
		},
		Fields: check.Fields{"failurePolicy": failurePolicy, "matchConstraints": check.Required, "matchConditions": matchConditions},
		Check: func(f check.Field, s *registration.ValidatingAdmissionPolicySpec) {
			f.At("matchConstraints.resourceRules").Require(s.MatchConstraints == nil || len(s.MatchConstraints.ResourceRules) > 0)
			for i, v := range s.Validations {
				for _, use := range variableUse.FindAllStringSubmatch(v.Expression, -1) {
					defined := slices.ContainsFunc(s.Variables, func(v registration.Variable) bool { return v.Name == use[1] })
					f.At("validations").Index(i).At("expression").Want(defined, v.Expression, fmt.Sprintf("compilation failed: undefined field '%s'", use[1]))
				}
			}
			for _, name := range []string{"validations", "auditAnnotations"} {
				f.At(name).Require(len(s.Validations)+len(s.AuditAnnotations) > 0, "validations or auditAnnotations must contain at least one item")
			}
		},
	},
	check.Type[registration.MatchResources]{
		Default: func(m *registration.MatchResources) {
			defaultMatching(&m.MatchPolicy, &m.NamespaceSelector, &m.ObjectSelector)
		},
		Fields: check.Fields{"matchPolicy": matchPolicy},
	},
	check.Type[registration.ParamKind]{Fields: check.Fields{
		"kind": check.Text(func(kind string) []string { return validation.IsDNS1035Label(strings.ToLower(kind)) }).Required(),
		"apiVersion": check.Text(func(text string) []string {
			group, version := path.Split(text)
			return append(validation.IsDNS1123Subdomain(cmp.Or(strings.TrimSuffix(group, "/"), "core")), validation.IsDNS1035Label(version)...)
		}).Required(),
	}},
	check.Type[registration.Variable]{Fields: check.Fields{
		"name": check.Text(content.IsCIdentifier).Required(), "expression": expression(cel.DynType).Required(),
	}},
	check.Type[registration.Validation]{Fields: check.Fields{
		"expression": expression(cel.BoolType).Required(), "messageExpression": expression(cel.StringType), "reason": check.OneOf("Forbidden", "Invalid", "RequestEntityTooLarge"),
	}},
	check.Type[registration.ValidatingAdmissionPolicyBindingSpec]{
		Fields: check.Fields{"policyName": check.DNSSubdomain.Required(), "validationActions": check.OneOf("Audit", "Deny", "Warn").Required()},
		Check: func(f check.Field, s *registration.ValidatingAdmissionPolicyBindingSpec) {
			check.Distinct(f.At("validationActions"), s.ValidationActions)
			f.At("validationActions").Want(!sets.New(s.ValidationActions...).HasAll(registration.Deny, registration.Warn), s.ValidationActions, "must not contain both Deny and Warn")
		},
	},
	check.Type[registration.ParamRef]{
		Fields: check.Fields{"name": check.PathSegment, "parameterNotFoundAction": check.OneOf("Allow", "Deny").Required()},
		Check: func(f check.Field, r *registration.ParamRef) {
			f.Want((r.Name == "") != (r.Selector == nil), "", "exactly one of name and selector must be specified")
		},
	},
}

func checkWildcard[T ~string](f check.Field, patterns []T) {
	f.Want(len(patterns) < 2 || !slices.Contains(patterns, "*"), patterns, "if '*' is present, must not specify others")
}
