package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	resourcehelpers "k8s.io/component-helpers/resource"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/holdfast-etcd/holdfast/sim/internal/podstate"
)

// placement is the input for scheduling one pod: the pod, the nodes, and the other pods, including those whose binding
// is not in the cache yet.
type placement struct {
	*scheduler
	pod    *corev1.Pod
	needs  volumeNeeds
	all    []*corev1.Node
	placed []placed
	// selected caches, by its selector, the placed pods that each of the pod's affinity terms selects.
	selected map[*metav1.LabelSelector][]placed
}

type placed struct {
	pod  *corev1.Pod
	node *corev1.Node
}

func olderFirst(a, b *corev1.Pod) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

// choose returns the best node for the pod, or nil and a message that says why no node fits.
func (s *scheduler) choose(pod *corev1.Pod, needs volumeNeeds) (*corev1.Node, string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.newPlacement(pod, needs)
	earlier := s.assumed[pod.UID]
	delete(s.assumed, pod.UID)
	if len(p.all) == 0 {
		return nil, "no nodes available to schedule pods"
	}
	if needs.unschedulable != "" {
		return nil, fmt.Sprintf("0/%d nodes are available: %s.", len(p.all), needs.unschedulable)
	}
	var fit []*corev1.Node
	refusals := map[string]int{}
	for _, node := range p.all {
		reasons := p.refusals(node)
		for _, reason := range reasons {
			refusals[reason]++
		}
		if reasons == nil {
			fit = append(fit, node)
		}
	}
	if fit == nil {
		var counted []string
		for reason, count := range refusals {
			counted = append(counted, fmt.Sprint(count, " ", reason))
		}
		slices.Sort(counted)
		return nil, fmt.Sprintf("0/%d nodes are available: %s.", len(p.all), strings.Join(counted, ", "))
	}
	best := slices.MaxFunc(fit, func(a, b *corev1.Node) int { return slices.Compare(p.rank(a, earlier), p.rank(b, earlier)) })
	s.assumed[pod.UID] = best.Name
	return best, ""
}

// newPlacement gathers the nodes and the placed pods from the cache, whose lists cannot fail. It also removes from
// s.assumed the pods that the cache now shows as bound.
func (s *scheduler) newPlacement(pod *corev1.Pod, needs volumeNeeds) *placement {
	p := &placement{scheduler: s, pod: pod, needs: needs, selected: map[*metav1.LabelSelector][]placed{}}
	p.all, _ = s.nodes.List(labels.Everything())
	slices.SortFunc(p.all, func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	pods, _ := s.pods.List(labels.Everything())
	unbound := map[types.UID]bool{}
	for _, other := range pods {
		unbound[other.UID] = other.Spec.NodeName == ""
		node, err := s.nodes.Get(cmp.Or(other.Spec.NodeName, s.assumed[other.UID]))
		if err == nil && other.UID != pod.UID && !podstate.Finished(other) {
			p.placed = append(p.placed, placed{other, node})
		}
	}
	maps.DeleteFunc(s.assumed, func(uid types.UID, _ string) bool { return !unbound[uid] })
	return p
}

// refusals returns why the pod cannot run on a node, or nil if it can. The reasons are those of the first filter that
// fails, in the real scheduler's order and words.
func (p *placement) refusals(node *corev1.Node) []string {
	for _, filter := range []func(*corev1.Node) []string{p.cordon, p.taints, p.nodeAffinity, p.resources, p.volumeRefusals, p.spread, p.podAffinity} {
		if reasons := filter(node); reasons != nil {
			return reasons
		}
	}
	return nil
}

func (p *placement) tolerates(taint corev1.Taint) bool {
	return schedulinghelpers.TolerationsTolerateTaint(klog.Background(), p.pod.Spec.Tolerations, &taint, false)
}

func (p *placement) cordon(node *corev1.Node) []string {
	if node.Spec.Unschedulable && !p.tolerates(corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}) {
		return []string{"node(s) were unschedulable"}
	}
	return nil
}

func (p *placement) taints(node *corev1.Node) []string {
	for _, taint := range node.Spec.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && !p.tolerates(taint) {
			return []string{"node(s) had untolerated taint(s)"}
		}
	}
	return nil
}

func (p *placement) nodeAffinity(node *corev1.Node) []string {
	// A term that does not parse matches no node.
	if ok, _ := nodeaffinity.GetRequiredNodeAffinity(p.pod).Match(node); !ok {
		return []string{"node(s) didn't match Pod's node affinity/selector"}
	}
	return nil
}

func (p *placement) resources(node *corev1.Node) (reasons []string) {
	wanted := resourcehelpers.PodRequests(p.pod, resourcehelpers.PodResourcesOptions{})
	for name, amount := range wanted {
		if amount.IsZero() {
			continue
		}
		for _, other := range p.on(node) {
			amount.Add(resourcehelpers.PodRequests(other, resourcehelpers.PodResourcesOptions{})[name])
		}
		if amount.Cmp(node.Status.Allocatable[name]) > 0 {
			reasons = append(reasons, "Insufficient "+string(name))
		}
	}
	if int64(len(p.on(node))) >= node.Status.Allocatable.Pods().Value() {
		reasons = append(reasons, "Too many pods")
	}
	return reasons
}

func (p *placement) on(node *corev1.Node) (pods []*corev1.Pod) {
	for _, other := range p.placed {
		if other.node.Name == node.Name {
			pods = append(pods, other.pod)
		}
	}
	return pods
}

// rank returns a node's scores, most important first. The real scheduler adds up weighted scores; here each score only
// breaks ties in the one before it. earlier names the node that was chosen for the pod before, if any.
func (p *placement) rank(node *corev1.Node, earlier string) []int64 {
	var kept, disliked, preferred int64
	if node.Name == earlier {
		kept = 1 // Provisioning may already have begun on the node that was chosen before.
	}
	for _, taint := range node.Spec.Taints {
		if !p.tolerates(taint) {
			disliked++
		}
	}
	if affinity := p.pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		if terms, err := nodeaffinity.NewPreferredSchedulingTerms(affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution); err == nil {
			preferred = terms.Score(node)
		}
	}
	return []int64{kept, -disliked, preferred + p.podPreference(node), -p.spreadScore(node), -int64(len(p.on(node)))}
}
