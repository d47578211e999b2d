package steps

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAnOverlapCoversWhatWasWrittenWhileTwoOperatorsRan(t *testing.T) {
	s := simulated(t)
	write := func(name string) *corev1.ConfigMap {
		o := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace(), Name: name}}
		must(t, s.kube.Create(t.Context(), o))
		return o
	}
	before := write("before")
	must(t, s.addOperator())
	during := write("during")
	if !s.overlaps.cover(during) {
		t.Error("an overlap that lasts does not cover the present")
	}
	must(t, s.endFaults())
	for o, want := range map[*corev1.ConfigMap]bool{before: false, during: true, write("after"): false} {
		if got := s.overlaps.cover(o); got != want {
			t.Errorf("%s: covered is %t", o.Name, got)
		}
	}
}
