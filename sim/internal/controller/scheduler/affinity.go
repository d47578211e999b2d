package scheduler

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

func affinities(pod *corev1.Pod) (corev1.PodAffinity, corev1.PodAntiAffinity) {
	a := ptr.Deref(pod.Spec.Affinity, corev1.Affinity{})
	return ptr.Deref(a.PodAffinity, corev1.PodAffinity{}), ptr.Deref(a.PodAntiAffinity, corev1.PodAntiAffinity{})
}

// matches reports whether a set of labels matches a selector, and has the owner's value for each key in sameAs. A
// selector that does not parse matches nothing.
func matches(selector *metav1.LabelSelector, sameAs []string, owner, set map[string]string) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set(set)) && !slices.ContainsFunc(sameAs, func(key string) bool {
		value, ok := owner[key]
		return ok && set[key] != value
	})
}

// selects reports whether an affinity term of the pod owner selects the pod other.
func (p *placement) selects(owner *corev1.Pod, term corev1.PodAffinityTerm, other *corev1.Pod) bool {
	inScope := slices.Contains(term.Namespaces, other.Namespace)
	if term.NamespaceSelector != nil {
		namespace, err := p.namespaces.Get(other.Namespace)
		inScope = inScope || err == nil && matches(term.NamespaceSelector, nil, nil, namespace.Labels)
	} else if len(term.Namespaces) == 0 {
		inScope = other.Namespace == owner.Namespace
	}
	return inScope && matches(term.LabelSelector, term.MatchLabelKeys, owner.Labels, other.Labels)
}

func sameDomain(a, b *corev1.Node, key string) bool {
	value, ok := a.Labels[key]
	other, also := b.Labels[key]
	return ok && also && value == other
}

// count returns how many scheduled pods an affinity term selects in the node's topology domain (near) and on all nodes
// (total).
func (p *placement) count(term corev1.PodAffinityTerm, node *corev1.Node) (near, total int64) {
	selected, known := p.selected[term.LabelSelector]
	if !known {
		selected = slices.DeleteFunc(slices.Clone(p.placed), func(other placed) bool { return !p.selects(p.pod, term, other.pod) })
		p.selected[term.LabelSelector] = selected
	}
	for _, other := range selected {
		if sameDomain(node, other.node, term.TopologyKey) {
			near++
		}
	}
	return near, int64(len(selected))
}

func (p *placement) podAffinity(node *corev1.Node) []string {
	with, against := affinities(p.pod)
	for _, term := range with.RequiredDuringSchedulingIgnoredDuringExecution {
		near, total := p.count(term, node)
		// The first pod of a group with affinity to itself has no other pod to join, and may go anywhere.
		first := total == 0 && p.selects(p.pod, term, p.pod) && sameDomain(node, node, term.TopologyKey)
		if near == 0 && !first {
			return []string{"node(s) didn't match pod affinity rules"}
		}
	}
	for _, term := range against.RequiredDuringSchedulingIgnoredDuringExecution {
		if near, _ := p.count(term, node); near > 0 {
			return []string{"node(s) didn't match pod anti-affinity rules"}
		}
	}
	for _, other := range p.placed {
		_, theirs := affinities(other.pod)
		for _, term := range theirs.RequiredDuringSchedulingIgnoredDuringExecution {
			if sameDomain(node, other.node, term.TopologyKey) && p.selects(other.pod, term, p.pod) {
				return []string{"node(s) didn't satisfy existing pods anti-affinity rules"}
			}
		}
	}
	return nil
}

func (p *placement) podPreference(node *corev1.Node) int64 {
	weigh := func(terms []corev1.WeightedPodAffinityTerm) (sum int64) {
		for _, term := range terms {
			near, _ := p.count(term.PodAffinityTerm, node)
			sum += near * int64(term.Weight)
		}
		return sum
	}
	with, against := affinities(p.pod)
	return weigh(with.PreferredDuringSchedulingIgnoredDuringExecution) - weigh(against.PreferredDuringSchedulingIgnoredDuringExecution)
}

// domains counts the pods that a topology spread constraint selects in each topology domain where the pod could be
// scheduled.
func (p *placement) domains(c corev1.TopologySpreadConstraint) map[string]int32 {
	counts := map[string]int32{}
	for _, node := range p.all {
		domain, labelled := node.Labels[c.TopologyKey]
		if !labelled ||
			ptr.Deref(c.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor) == corev1.NodeInclusionPolicyHonor && p.nodeAffinity(node) != nil ||
			ptr.Deref(c.NodeTaintsPolicy, corev1.NodeInclusionPolicyIgnore) == corev1.NodeInclusionPolicyHonor && p.taints(node) != nil {
			continue
		}
		count := counts[domain]
		for _, other := range p.on(node) {
			if other.Namespace == p.pod.Namespace && other.DeletionTimestamp == nil && matches(c.LabelSelector, c.MatchLabelKeys, p.pod.Labels, other.Labels) {
				count++
			}
		}
		counts[domain] = count
	}
	return counts
}

func (p *placement) spread(node *corev1.Node) []string {
	const refusal = "node(s) didn't match pod topology spread constraints"
	for _, c := range p.pod.Spec.TopologySpreadConstraints {
		if c.WhenUnsatisfiable != corev1.DoNotSchedule {
			continue
		}
		domain, labelled := node.Labels[c.TopologyKey]
		if !labelled {
			return []string{refusal + " (missing required label)"}
		}
		counts := p.domains(c)
		skew := counts[domain]
		if len(counts) >= int(max(1, ptr.Deref(c.MinDomains, 1))) {
			skew -= slices.Min(slices.Collect(maps.Values(counts)))
		}
		if matches(c.LabelSelector, nil, nil, p.pod.Labels) {
			skew++
		}
		if skew > c.MaxSkew {
			return []string{refusal}
		}
	}
	return nil
}

// spreadScore counts the pods in the node's topology domains that the pod's spread constraints select.
func (p *placement) spreadScore(node *corev1.Node) (sum int64) {
	for _, c := range p.pod.Spec.TopologySpreadConstraints {
		sum += int64(p.domains(c)[node.Labels[c.TopologyKey]])
	}
	return sum
}
