package podspec

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
)

var probeTypes = []check.Entry{
	check.Type[corev1.Probe]{
		Default: func(p *corev1.Probe) {
			check.Default(&p.TimeoutSeconds, 1)
			check.Default(&p.PeriodSeconds, 10)
			check.Default(&p.SuccessThreshold, 1)
			check.Default(&p.FailureThreshold, 3)
		},
		Fields: check.Fields{
			"initialDelaySeconds": check.NonNegative, "timeoutSeconds": check.NonNegative, "periodSeconds": check.NonNegative,
			"successThreshold": check.NonNegative, "failureThreshold": check.NonNegative, "terminationGracePeriodSeconds": check.Positive,
		},
		Check: func(f check.Field, p *corev1.Probe) { f.Union(p.ProbeHandler, "handler type") },
	},
	check.Type[corev1.Lifecycle]{Default: func(l *corev1.Lifecycle) { l.StopSignal = nil }}, // Its feature gate is off.
	check.Type[corev1.LifecycleHandler]{Check: func(f check.Field, h *corev1.LifecycleHandler) { f.Union(*h, "handler type") }},
	check.Type[corev1.ExecAction]{Fields: check.Fields{"command": check.Required}},
	check.Type[corev1.TCPSocketAction]{Fields: check.Fields{"port": check.PortOrName}},
	check.Type[corev1.GRPCAction]{
		Default: func(a *corev1.GRPCAction) { check.Default(&a.Service, new("")) },
		Fields:  check.Fields{"port": check.Port},
	},
	check.Type[corev1.HTTPGetAction]{
		Default: func(a *corev1.HTTPGetAction) {
			check.Default(&a.Path, "/")
			check.Default(&a.Scheme, corev1.URISchemeHTTP)
		},
		Fields: check.Fields{"port": check.PortOrName, "scheme": check.OneOf("HTTP", "HTTPS")},
		Check: func(f check.Field, a *corev1.HTTPGetAction) {
			for _, header := range a.HTTPHeaders {
				f.At("httpHeaders").Invalid(header.Name, validation.IsHTTPHeaderName(header.Name)...)
			}
		},
	},
}

func checkSleep(f check.Field, h *corev1.LifecycleHandler, spec *corev1.PodSpec) {
	if h != nil && h.Sleep != nil {
		f.At("sleep").Is(h.Sleep.Seconds, check.Between(0, *spec.TerminationGracePeriodSeconds))
	}
}
