package core

import (
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/podspec"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/quota"
)

var limitRangeTypes = []check.Entry{
	check.Type[corev1.LimitRangeSpec]{Check: func(f check.Field, s *corev1.LimitRangeSpec) {
		seen := sets.New[string]()
		for i, limit := range s.Limits {
			f.At("limits").Index(i).At("type").Unique(string(limit.Type), seen)
		}
	}},
	check.Type[corev1.LimitRangeItem]{Default: defaultLimit, Check: checkLimit},
}

// defaultLimit takes a container's default limit from the maximum, and its default request from that or the minimum.
func defaultLimit(l *corev1.LimitRangeItem) {
	podspec.RoundUp(l.Max, l.Min, l.Default, l.DefaultRequest, l.MaxLimitRequestRatio)
	over := func(lists ...corev1.ResourceList) corev1.ResourceList {
		merged := corev1.ResourceList{}
		for _, list := range lists {
			maps.Copy(merged, list)
		}
		return merged
	}
	if l.Type == corev1.LimitTypeContainer {
		l.Default = over(l.Max, l.Default)
		l.DefaultRequest = over(l.Min, l.Default, l.DefaultRequest)
	}
}

func checkLimit(f check.Field, l *corev1.LimitRangeItem) {
	if f.At("type").Is(&l.Type, check.QualifiedName); !strings.Contains(string(l.Type), "/") {
		f.At("type").Is(l.Type, check.OneOf("Container", "PersistentVolumeClaim", "Pod"))
	}
	names := quota.StandardNames
	if l.Type == corev1.LimitTypeContainer || l.Type == corev1.LimitTypePod {
		names = []string{"cpu", "memory", "ephemeral-storage"}
	}
	lists := map[string]corev1.ResourceList{"max": l.Max, "min": l.Min, "default": l.Default, "defaultRequest": l.DefaultRequest, "maxLimitRequestRatio": l.MaxLimitRequestRatio}
	for key, list := range lists {
		f.At(key).Forbid(l.Type == corev1.LimitTypePod && strings.HasPrefix(key, "default") && len(list) > 0, "may not be specified when `type` is 'Pod'")
		for name := range list {
			podspec.CheckResourceName(f.At(key).Key(string(name)), name, names...)
		}
	}
	if l.Type == corev1.LimitTypePersistentVolumeClaim {
		_, least := l.Min[corev1.ResourceStorage]
		_, most := l.Max[corev1.ResourceStorage]
		f.At("limits").Require(least || most, "either minimum or maximum storage value is required")
	}
	for _, order := range []struct{ low, high, blamed string }{
		{"min", "max", "min"}, {"min", "defaultRequest", "defaultRequest"}, {"defaultRequest", "max", "defaultRequest"},
		{"defaultRequest", "default", "defaultRequest"}, {"min", "default", "default"}, {"default", "max", "default"},
	} {
		for name, low := range lists[order.low] {
			high, ok := lists[order.high][name]
			f.At(order.blamed).Key(string(name)).Want(!ok || low.Cmp(high) <= 0, low.String(), fmt.Sprintf("%s value %s is greater than %s value %s", order.low, &low, order.high, &high))
		}
	}
	for name, ratio := range l.MaxLimitRequestRatio {
		least, most := l.Min[name], l.Max[name]
		at, value := f.At("maxLimitRequestRatio").Key(string(name)), ratio.AsApproximateFloat64()
		at.Want(value >= 1, ratio.String(), "must be at least 1")
		at.Want(least.IsZero() || most.IsZero() || value <= most.AsApproximateFloat64()/least.AsApproximateFloat64(), ratio.String(), "must not be greater than max divided by min")
	}
}
