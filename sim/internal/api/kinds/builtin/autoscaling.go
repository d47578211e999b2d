package builtin

import (
	"math"
	"slices"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/podspec"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

type autoscaler = *autoscalingv2.HorizontalPodAutoscaler

func autoscalingGroup() rules.Group {
	type legacy = *autoscalingv1.HorizontalPodAutoscaler
	return rules.Group{Types: autoscalingTypes, Kinds: rules.Kinds{
		"horizontalpodautoscalers.autoscaling": rules.Plain{StoredOnly: true, ShortNames: []string{"hpa"}, InAll: true},
		"horizontalpodautoscalers.autoscaling/v1": rules.Kind[legacy]{
			StoredOnly: true, ShortNames: []string{"hpa"}, InAll: true,
			ValidateStatus: func(f check.Field, a, _ legacy) { f.At("status").Walk(&autoscalerToV2(a).Status) },
			Adjust: func(r *kinds.Resource) {
				r.ToStorage = func(obj store.Object) (store.Object, error) { return autoscalerToV2(obj.(legacy)), nil }
				r.FromStorage = func(obj store.Object) (store.Object, error) { return autoscalerToV1(obj.(autoscaler)), nil }
			},
		},
	}}
}

var autoscalingTypes = []check.Entry{
	check.Type[autoscalingv1.HorizontalPodAutoscaler]{
		Default: func(a *autoscalingv1.HorizontalPodAutoscaler) { check.Default(&a.Spec.MinReplicas, new(int32(1))) },
		Check:   func(f check.Field, a *autoscalingv1.HorizontalPodAutoscaler) { f.Walk(autoscalerToV2(a)) },
	},
	check.Type[autoscalingv2.HorizontalPodAutoscalerSpec]{
		Default: defaultAutoscaler,
		Fields:  check.Fields{"minReplicas": check.Positive},
		Check: func(f check.Field, s *autoscalingv2.HorizontalPodAutoscalerSpec) {
			f.At("maxReplicas").Is(s.MaxReplicas, check.Between(int64(max(1, *s.MinReplicas)), math.MaxInt64))
			version, err := schema.ParseGroupVersion(s.ScaleTargetRef.APIVersion)
			f.At("scaleTargetRef.apiVersion").Want(err == nil && (version.Group != "" || s.ScaleTargetRef.Kind == "ReplicationController"),
				s.ScaleTargetRef.APIVersion, "apiVersion must specify API group")
		},
	},
	check.Type[autoscalingv2.CrossVersionObjectReference]{Fields: check.Fields{"kind": check.PathSegment.Required(), "name": check.PathSegment.Required()}},
	check.Type[autoscalingv2.MetricSpec]{
		Fields: check.Fields{"type": check.OneOf("ContainerResource", "External", "Object", "Pods", "Resource").Required()},
		Check:  checkMetric,
	},
	check.Type[autoscalingv2.ResourceMetricSource]{Fields: check.Fields{"name": check.Required}},
	check.Type[autoscalingv2.ContainerResourceMetricSource]{Fields: check.Fields{
		"container": check.DNSLabel.Required(),
		"name": check.Of(func(f check.Field, name corev1.ResourceName) {
			podspec.CheckResourceName(f, name, "cpu", "memory", "ephemeral-storage")
		}).Required(),
	}},
	check.Type[autoscalingv2.MetricIdentifier]{Fields: check.Fields{"name": check.PathSegment.Required(), "selector": check.Skip}},
	check.Type[autoscalingv2.MetricTarget]{Fields: check.Fields{
		"type": check.OneOf("Utilization", "Value", "AverageValue").Required(), "value": positiveAmount, "averageValue": positiveAmount, "averageUtilization": check.Positive,
	}},
	check.Type[autoscalingv2.HPAScalingRules]{Fields: check.Fields{
		"stabilizationWindowSeconds": check.Between(0, 3600), "selectPolicy": check.OneOf("Disabled", "Max", "Min"), "policies": check.Required,
	}},
	check.Type[autoscalingv2.HPAScalingPolicy]{Fields: check.Fields{
		"type": check.OneOf("Percent", "Pods").Required(), "value": check.Positive, "periodSeconds": check.Between(1, 1800),
	}},
	check.Type[autoscalingv2.HorizontalPodAutoscalerStatus]{Fields: check.Counters(check.Fields{"currentMetrics": check.Skip}, "currentReplicas", "desiredReplicas")},
}

var positiveAmount = check.Of(func(f check.Field, q resource.Quantity) { f.Want(q.Sign() > 0, q.String(), "must be positive") })

func cpuMetric(percent int32) autoscalingv2.MetricSpec {
	return autoscalingv2.MetricSpec{Type: autoscalingv2.ResourceMetricSourceType, Resource: &autoscalingv2.ResourceMetricSource{
		Name: corev1.ResourceCPU, Target: autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: &percent},
	}}
}

func defaultAutoscaler(s *autoscalingv2.HorizontalPodAutoscalerSpec) {
	check.Default(&s.MinReplicas, new(int32(1)))
	if len(s.Metrics) == 0 {
		s.Metrics = []autoscalingv2.MetricSpec{cpuMetric(80)}
	}
	if s.Behavior == nil {
		return
	}
	double := autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PercentScalingPolicy, Value: 100, PeriodSeconds: 15}
	fill := func(r **autoscalingv2.HPAScalingRules, policies ...autoscalingv2.HPAScalingPolicy) {
		check.Default(r, &autoscalingv2.HPAScalingRules{})
		if check.Default(&(*r).SelectPolicy, new(autoscalingv2.MaxChangePolicySelect)); (*r).Policies == nil {
			(*r).Policies = policies
		}
	}
	fill(&s.Behavior.ScaleUp, autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PodsScalingPolicy, Value: 4, PeriodSeconds: 15}, double)
	fill(&s.Behavior.ScaleDown, double)
	check.Default(&s.Behavior.ScaleUp.StabilizationWindowSeconds, new(int32(0)))
}

func checkMetric(f check.Field, m *autoscalingv2.MetricSpec) {
	if name, known := map[autoscalingv2.MetricSourceType]string{
		"ContainerResource": "containerResource", "External": "external", "Object": "object", "Pods": "pods", "Resource": "resource",
	}[m.Type]; known {
		f.At(name).Require(slices.Contains(check.Members(*m), name), "must populate information for the given metric source")
	}
	either := func(source string, t autoscalingv2.MetricTarget, other string, has bool) {
		f.At(source).At("target").At(other).Require(has || t.AverageValue != nil, "must set either this or averageValue")
	}
	switch {
	case m.Resource != nil:
		either("resource", m.Resource.Target, "averageUtilization", m.Resource.Target.AverageUtilization != nil)
	case m.ContainerResource != nil:
		either("containerResource", m.ContainerResource.Target, "averageUtilization", m.ContainerResource.Target.AverageUtilization != nil)
	case m.Pods != nil:
		either("pods", m.Pods.Target, "averageValue", false)
	case m.Object != nil:
		either("object", m.Object.Target, "averageValue", m.Object.Target.Value != nil)
	case m.External != nil:
		either("external", m.External.Target, "averageValue", m.External.Target.Value != nil)
	}
}
