package podspec

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
)

var (
	weight = check.Between(1, 100)
	// TaintEffect is the rule of a taint's or a toleration's effect.
	TaintEffect = check.OneOf("NoSchedule", "PreferNoSchedule", "NoExecute")
	inclusion   = check.OneOf("Honor", "Ignore")
)

var schedulingTypes = []check.Entry{
	check.Type[corev1.Toleration]{Check: checkToleration, Fields: check.Fields{
		"key": check.QualifiedName, "operator": check.OneOf("Equal", "Exists"), "effect": TaintEffect,
	}},
	check.Type[corev1.NodeSelector]{Fields: check.Fields{"nodeSelectorTerms": check.Required}, Check: func(f check.Field, s *corev1.NodeSelector) {
		for i, term := range s.NodeSelectorTerms {
			for j, e := range term.MatchExpressions {
				f.At("nodeSelectorTerms").Index(i).At("matchExpressions").Index(j).At("values").Is(e.Values, check.LabelValue)
			}
		}
	}},
	check.Type[corev1.NodeSelectorTerm]{Check: checkNodeTerm},
	check.Type[corev1.PreferredSchedulingTerm]{Fields: check.Fields{"weight": weight}},
	check.Type[corev1.WeightedPodAffinityTerm]{Fields: check.Fields{"weight": weight}},
	check.Type[corev1.PodAffinityTerm]{
		Fields: check.Fields{"topologyKey": check.QualifiedName.Required(), "namespaces": check.Items(check.DNSLabel).Named("namespace")},
		Check: func(f check.Field, t *corev1.PodAffinityTerm) {
			checkLabelKeys(f.At("matchLabelKeys"), t.MatchLabelKeys, t.LabelSelector)
			checkLabelKeys(f.At("mismatchLabelKeys"), t.MismatchLabelKeys, t.LabelSelector)
		},
	},
	check.Type[corev1.TopologySpreadConstraint]{
		Fields: check.Fields{
			"maxSkew": check.Positive, "minDomains": check.Positive, "topologyKey": check.Required,
			"whenUnsatisfiable":  check.OneOf("DoNotSchedule", "ScheduleAnyway").Required(),
			"nodeAffinityPolicy": inclusion, "nodeTaintsPolicy": inclusion,
		},
		Check: func(f check.Field, c *corev1.TopologySpreadConstraint) {
			f.At("minDomains").Want(c.MinDomains == nil || c.WhenUnsatisfiable == corev1.DoNotSchedule, c.MinDomains, "can only be used with DoNotSchedule")
			checkLabelKeys(f.At("matchLabelKeys"), c.MatchLabelKeys, c.LabelSelector)
		},
	},
}

func checkToleration(f check.Field, t *corev1.Toleration) {
	if t.Operator == corev1.TolerationOpExists {
		f.At("operator").Want(t.Value == "", t.Value, "value must be empty when `operator` is 'Exists'")
	} else {
		f.At("operator").Want(t.Key != "", t.Operator, "operator must be Exists when `key` is empty, which means \"match all values and all keys\"")
		f.At("operator").Is(t.Value, check.LabelValue)
	}
	f.At("effect").Want(t.TolerationSeconds == nil || t.Effect == corev1.TaintEffectNoExecute, t.Effect, "effect must be 'NoExecute' when `tolerationSeconds` is set")
}

func checkNodeTerm(f check.Field, term *corev1.NodeSelectorTerm) {
	for i, e := range term.MatchExpressions {
		at := f.At("matchExpressions").Index(i)
		at.At("key").Is(&e.Key, check.QualifiedName)
		switch values := at.At("values"); e.Operator {
		case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn:
			values.Require(len(e.Values) > 0, "must be specified when `operator` is 'In' or 'NotIn'")
		case corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist:
			values.Forbid(len(e.Values) > 0, "may not be specified when `operator` is 'Exists' or 'DoesNotExist'")
		case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
			values.Require(len(e.Values) == 1, "must be a single value when `operator` is 'Lt' or 'Gt'")
		default:
			at.At("operator").Invalid(e.Operator, "not a valid selector operator")
		}
	}
	for i, e := range term.MatchFields {
		at := f.At("matchFields").Index(i)
		if f.Passes(func() { at.At("operator").Is(&e.Operator, check.OneOf("In", "NotIn")) }) {
			at.At("values").Require(len(e.Values) == 1, "must be a single value")
		}
		if f.Passes(func() { at.At("key").Is(&e.Key, check.OneOf("metadata.name")) }) {
			at.At("values").Is(e.Values, check.DNSSubdomain)
		}
	}
}

func checkLabelKeys(f check.Field, keys []string, selector *metav1.LabelSelector) {
	f.Forbid(len(keys) > 0 && selector == nil, "must not be specified when labelSelector is not set")
	f.Is(keys, check.QualifiedName)
}

func checkSpread(f check.Field, constraints []corev1.TopologySpreadConstraint) {
	seen := sets.New[string]()
	for i, c := range slices.Backward(constraints) {
		f.Index(i).At("{topologyKey, whenUnsatisfiable}").Unique(fmt.Sprintf("{%s, %s}", c.TopologyKey, c.WhenUnsatisfiable), seen)
	}
}
