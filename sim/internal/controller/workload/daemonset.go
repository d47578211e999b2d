package workload

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/tools/cache"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
	"github.com/holdfast-etcd/holdfast/sim/internal/podstate"
)

var (
	daemonSetKind = appsv1.SchemeGroupVersion.WithKind("DaemonSet")
	daemonSetsKey = appsv1.Resource("daemonsets")
)

type daemonSets struct {
	controller.Env
	*queue
	store *store.Store
}

// NewDaemonSets returns the DaemonSet controller.
func NewDaemonSets(env controller.Env, s *store.Store) controller.Runner {
	c := &daemonSets{Env: env, store: s}
	c.queue = controller.NewQueue(env, c.sync)
	watchStored(c.queue, s, daemonSetsKey)
	watchOwned(c.queue, env.Informers.Core().V1().Pods().Informer(), daemonSetKind)
	controller.OnChange(env.Informers.Core().V1().Nodes().Informer(), func(*corev1.Node) {
		for _, set := range store.All[*appsv1.DaemonSet](s, daemonSetsKey, "") {
			c.Add(cache.MetaObjectToName(set))
		}
	})
	return c
}

// daemonNode is a node, and the pods of one DaemonSet that are for it.
type daemonNode struct {
	name string
	// wanted is true if the node should get a pod, and tolerated if one that is there may stay.
	wanted, tolerated bool
	current, old      []*corev1.Pod
	// leaving is true if a pod is still being deleted.
	leaving bool
}

func (c *daemonSets) sync(ctx context.Context, key cache.ObjectName) error {
	set, err := c.Client.AppsV1().DaemonSets(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if err != nil || set.DeletionTimestamp != nil {
		return controller.IgnoreNotFound(err)
	}
	hash, err := c.recordRevision(ctx, set)
	if err != nil {
		return err
	}
	pods, err := c.SelectedPods(ctx, set.Namespace, set.Spec.Selector)
	if err != nil {
		return err
	}
	var nodes []daemonNode
	for _, node := range store.All[*corev1.Node](c.store, corev1.Resource("nodes"), "") {
		n := placeDaemon(set, node)
		for _, pod := range only(pods, func(pod *corev1.Pod) bool { return metav1.IsControlledBy(pod, set) && daemonTarget(pod) == node.Name }) {
			switch {
			case pod.DeletionTimestamp != nil:
				n.leaving = n.leaving || !podstate.Finished(pod)
			case pod.Labels[appsv1.DefaultDaemonSetUniqueLabelKey] == hash:
				n.current = append(n.current, pod)
			default:
				n.old = append(n.old, pod)
			}
		}
		nodes = append(nodes, n)
	}
	// A sync that changes pods is followed by another, which reports the change.
	return errors.Join(c.writeStatus(ctx, set, nodes), c.converge(ctx, set, hash, nodes))
}

// daemonTolerations returns a DaemonSet's own tolerations, and those that keep its pods on a node in trouble.
func daemonTolerations(set *appsv1.DaemonSet) []corev1.Toleration {
	all := slices.Clone(set.Spec.Template.Spec.Tolerations)
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		all = append(all, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute})
	}
	for _, key := range []string{corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable} {
		all = append(all, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule})
	}
	return all
}

func placeDaemon(set *appsv1.DaemonSet, node *corev1.Node) daemonNode {
	spec := &set.Spec.Template.Spec
	fits, _ := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: *spec}).Match(node) // A malformed term matches nothing.
	n := daemonNode{name: node.Name, tolerated: fits && cmp.Or(spec.NodeName, node.Name) == node.Name}
	n.wanted = n.tolerated
	for _, taint := range node.Spec.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && !schedulinghelpers.TolerationsTolerateTaint(logr.Discard(), daemonTolerations(set), &taint, false) {
			n.wanted, n.tolerated = false, n.tolerated && taint.Effect != corev1.TaintEffectNoExecute
		}
	}
	return n
}

// daemonTarget returns the node that a DaemonSet's pod is on, or is meant for.
func daemonTarget(pod *corev1.Pod) string {
	if a := pod.Spec.Affinity; pod.Spec.NodeName == "" && a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		for _, field := range a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchFields {
			return field.Values[0]
		}
	}
	return pod.Spec.NodeName
}

// converge creates and deletes pods, and replaces outdated ones as far as the update strategy allows.
func (c *daemonSets) converge(ctx context.Context, set *appsv1.DaemonSet, hash string, nodes []daemonNode) (err error) {
	available := func(pod *corev1.Pod) bool { return availableNow(c.Env, c.queue, set, pod, set.Spec.MinReadySeconds) }
	rolling := set.Spec.UpdateStrategy.Type == appsv1.RollingUpdateDaemonSetStrategyType
	var surge, unavailable int
	if wanted := only(nodes, func(n daemonNode) bool { return n.wanted }); rolling {
		// Validation has checked both values.
		surge, _ = intstr.GetScaledValueFromIntOrPercent(set.Spec.UpdateStrategy.RollingUpdate.MaxSurge, len(wanted), true)
		unavailable, _ = intstr.GetScaledValueFromIntOrPercent(set.Spec.UpdateStrategy.RollingUpdate.MaxUnavailable, len(wanted), true)
		unavailable -= int(count(wanted, func(n daemonNode) bool { return count(slices.Concat(n.current, n.old), available) == 0 }))
	}
	surging := surge > 0
	surge -= int(count(nodes, func(n daemonNode) bool { return len(n.old) > 0 && len(n.current) > 0 }))
	for _, n := range nodes {
		all := slices.Concat(n.current, n.old)
		doomed, create := only(all, podstate.Finished), false
		switch {
		case !n.tolerated:
			doomed = all
		case len(all) == 0:
			create = n.wanted && (!n.leaving || surging)
		case len(n.current) > 1:
			doomed = n.current[1:]
		case !rolling || len(n.old) == 0 || !n.wanted:
		case count(n.old, available) == 0 || count(n.current, available) > 0:
			doomed = n.old
		case len(n.current) == 0 && surge > 0:
			create, surge = true, surge-1
		case !surging && unavailable > 0:
			doomed, unavailable = n.old, unavailable-1
		}
		for _, pod := range doomed {
			err = errors.Join(err, deletePod(ctx, c.Env, set, pod))
		}
		if create {
			err = errors.Join(err, createPod(ctx, c.Env, set, daemonSetKind, daemonTemplate(set, hash, n.name)))
		}
	}
	return err
}

func daemonTemplate(set *appsv1.DaemonSet, hash, node string) *corev1.PodTemplateSpec {
	template := set.Spec.Template.DeepCopy()
	template.Labels = labels.Merge(template.Labels, labels.Set{
		appsv1.DefaultDaemonSetUniqueLabelKey: hash, "pod-template-generation": set.Annotations[appsv1.DeprecatedTemplateGeneration],
	})
	affinity := ptr.Deref(template.Spec.Affinity, corev1.Affinity{})
	affinity.NodeAffinity = cmp.Or(affinity.NodeAffinity, &corev1.NodeAffinity{})
	affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}},
	}}}
	template.Spec.Affinity, template.Spec.Tolerations = &affinity, daemonTolerations(set)
	return template
}
