package convert

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
)

func (c *conversion) scheduling(f fields) {
	if selector := take[map[string]string](f, "nodeSelector"); len(selector) > 0 {
		c.pod().Spec.NodeSelector = selector
	}
	if tolerations := take[[]corev1.Toleration](f, "tolerations"); len(tolerations) > 0 {
		c.pod().Spec.Tolerations = tolerations
	}
	affinity := take[*corev1.Affinity](f, "affinity")
	if affinity == nil {
		return
	}
	c.pod().Spec.Affinity = affinity
	var selectors []*metav1.LabelSelector
	collect := func(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
		for _, term := range required {
			selectors = append(selectors, term.LabelSelector)
		}
		for _, term := range preferred {
			selectors = append(selectors, term.PodAffinityTerm.LabelSelector)
		}
	}
	if a := affinity.PodAffinity; a != nil {
		collect(a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if a := affinity.PodAntiAffinity; a != nil {
		collect(a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if len(slices.DeleteFunc(selectors, func(s *metav1.LabelSelector) bool { return s == nil || !c.relabel(s) })) > 0 {
		c.remark(f.at("affinity"), "its terms selected pods by the old operator's labels, and now select them by Holdfast's")
	}
}

// relabel rewrites a label selector that matches the old operator's pods to match this operator's pods, and reports
// whether it changed anything.
func (c *conversion) relabel(s *metav1.LabelSelector) (changed bool) {
	old := c.api.Selector(c.out.Name)
	// counterpart returns our label key for one of the old operator's, if the values include the one that the old pods
	// had. Otherwise it returns the key unchanged.
	counterpart := func(key string, values ...string) string {
		if value, ok := old[key]; !ok || !slices.Contains(values, value) {
			return key
		}
		changed = true
		if key == "app" && !c.api.InPlace() {
			return "app.kubernetes.io/name"
		}
		return v1alpha1.LabelCluster
	}
	for key, value := range maps.Clone(s.MatchLabels) {
		delete(s.MatchLabels, key)
		s.MatchLabels[counterpart(key, value)] = value
	}
	for i, r := range s.MatchExpressions {
		if r.Operator == metav1.LabelSelectorOpIn {
			s.MatchExpressions[i].Key = counterpart(r.Key, r.Values...)
		}
	}
	if changed && !c.api.InPlace() {
		s.MatchExpressions = append(s.MatchExpressions, ofStatefulSet)
	}
	return changed
}

// ofStatefulSet is a selector requirement that matches this operator's pods but not the CoreOS operator's, which also
// carry the cluster label during a live migration. Without it, pod anti-affinity would need twice as many nodes during
// the migration.
var ofStatefulSet = metav1.LabelSelectorRequirement{Key: appsv1.StatefulSetPodNameLabel, Operator: metav1.LabelSelectorOpExists}

// keepApart converts the CoreOS operator's antiAffinity to a rule that no two members share a node.
func (c *conversion) keepApart() {
	c.pod().Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{
			MatchLabels:      map[string]string{v1alpha1.LabelCluster: c.out.Name},
			MatchExpressions: []metav1.LabelSelectorRequirement{ofStatefulSet},
		}}},
	}}
}
