package conformance

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func startDaemons(w *world, shape func(*appsv1.DaemonSetSpec)) {
	w.t.Helper()
	set := newSet(w, 0, "").Spec
	spec := appsv1.DaemonSetSpec{Selector: set.Selector, Template: set.Template}
	shape(&spec)
	got(w.client.AppsV1().DaemonSets(w.ns).Create(w.ctx, &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Name: "d"}, Spec: spec}, metav1.CreateOptions{})).must(w.t)
}

func awaitDaemons(w *world, available, updated int32) {
	w.t.Helper()
	until(w, w.client.AppsV1().DaemonSets(w.ns), "d", fmt.Sprintf("has %d pods, %d updated", available, updated), func(d *appsv1.DaemonSet) bool {
		s := d.Status
		return s.ObservedGeneration == d.Generation && s.DesiredNumberScheduled == available && s.NumberAvailable == available && s.UpdatedNumberScheduled == updated && s.NumberMisscheduled == 0
	})
}

func daemonNodes(w *world) (nodes []string) {
	for _, pod := range listPods(w) {
		if pod.DeletionTimestamp == nil {
			nodes = append(nodes, pod.Spec.NodeName)
		}
	}
	return slices.Sorted(slices.Values(nodes))
}

func TestADaemonSetKeepsOnePodOnEachNode(t *testing.T) {
	w := newWorld(t)
	startDaemons(w, func(*appsv1.DaemonSetSpec) {})
	awaitDaemons(w, 3, 3)
	same(t, "the nodes", daemonNodes(w), w.workers())
	lost := listPods(w)[0]
	require.Contains(t, lost.Spec.Tolerations, corev1.Toleration{Key: corev1.TaintNodeUnschedulable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule})
	w.deletePod(lost.Name)
	untilGone(w, w.podAPI(), lost.Name)
	w.eventually("it is replaced", func() error {
		return map[bool]error{false: errors.New("it is not")}[slices.Equal(daemonNodes(w), w.workers())]
	})
}

func TestADaemonSetLeavesTheNodesThatItNoLongerSelects(t *testing.T) {
	w := newWorld(t)
	startDaemons(w, func(*appsv1.DaemonSetSpec) {})
	awaitDaemons(w, 3, 3)
	w.kind("apps/v1 DaemonSet").patch("d", `{"spec":{"template":{"spec":{"nodeSelector":{"kubernetes.io/hostname":"`+w.workers()[1]+`"}}}}}`).must(t)
	awaitDaemons(w, 1, 1)
	same(t, "the nodes", daemonNodes(w), w.workers()[1:2])
}

func TestADaemonSetRollsOutAndKeepsItsRevisions(t *testing.T) {
	w := newWorld(t)
	startDaemons(w, func(*appsv1.DaemonSetSpec) {})
	awaitDaemons(w, 3, 3)
	w.kind("apps/v1 DaemonSet").patch("d", newTemplate).must(t)
	awaitDaemons(w, 3, 3)
	for _, pod := range listPods(w) {
		same(t, "the generation of "+pod.Name, pod.Labels["pod-template-generation"] == "2" || pod.DeletionTimestamp != nil, true)
	}
	same(t, "the revisions", len(got(w.client.AppsV1().ControllerRevisions(w.ns).List(w.ctx, metav1.ListOptions{})).must(t).Items), 2)
}

func TestADaemonSetsRolloutStopsAtItsFirstBadPod(t *testing.T) {
	w := newWorld(t)
	startDaemons(w, func(*appsv1.DaemonSetSpec) {})
	awaitDaemons(w, 3, 3)
	w.kind("apps/v1 DaemonSet").patch("d", `{"spec":{"template":{"spec":{"readinessGates":[{"conditionType":"example.com/never"}]}}}}`).must(t)
	until(w, w.client.AppsV1().DaemonSets(w.ns), "d", "has one new pod", func(d *appsv1.DaemonSet) bool { return d.Status.UpdatedNumberScheduled == 1 })
	for _, pod := range listPods(w) {
		if pod.DeletionTimestamp == nil { // The old pod is replaced once it has stopped, which is before it has gone.
			w.awaitPhase(pod.Name, corev1.PodRunning)
		}
	}
	same(t, "the available pods", at(w.kind("apps/v1 DaemonSet").get("d").must(t), "status.numberAvailable"), "2")
}

func TestADaemonSetOnDeleteWaitsForItsPodsToBeDeleted(t *testing.T) {
	w := newWorld(t)
	startDaemons(w, func(s *appsv1.DaemonSetSpec) { s.UpdateStrategy.Type = appsv1.OnDeleteDaemonSetStrategyType })
	awaitDaemons(w, 3, 3)
	w.kind("apps/v1 DaemonSet").patch("d", newTemplate).must(t)
	awaitDaemons(w, 3, 0)
	w.deletePod(listPods(w)[0].Name)
	awaitDaemons(w, 3, 1)
}

func TestADeploymentSaysWhyItsPodsAreRefused(t *testing.T) {
	w := newWorld(t)
	w.kind("apps/v1 Deployment").create(`{metadata: {name: d}, spec: {` + strings.Replace(unplaced, "nodeSelector", "serviceAccountName: robot, nodeSelector", 1) + `}}`).must(t)
	failing := func(d *appsv1.Deployment) bool {
		return slices.ContainsFunc(d.Status.Conditions, func(c appsv1.DeploymentCondition) bool {
			return c.Type == appsv1.DeploymentReplicaFailure && c.Reason == "FailedCreate" && strings.Contains(c.Message, `serviceaccount "robot" not found`)
		})
	}
	until(w, w.client.AppsV1().Deployments(w.ns), "d", "has a ReplicaFailure", failing)
	createAccount(w, "")
	until(w, w.client.AppsV1().Deployments(w.ns), "d", "has none", func(d *appsv1.Deployment) bool { return !failing(d) })
}
