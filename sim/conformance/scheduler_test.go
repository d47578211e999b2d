package conformance

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var (
	groupLabels = map[string]string{"app": "group"}
	groupTerm   = corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: groupLabels}}
)

func startInGroup(w *world, name string, shape func(*corev1.PodSpec)) {
	pod := w.pod(name)
	pod.Labels = groupLabels
	shape(&pod.Spec)
	w.start(pod)
}

func awaitNode(w *world, name string) string {
	w.t.Helper()
	return w.awaitPod(name, "is scheduled", func(p *corev1.Pod) bool { return p.Spec.NodeName != "" }).Spec.NodeName
}

// placeGroup starts pods all at once, and counts them by node.
func placeGroup(w *world, size int, shape func(*corev1.PodSpec)) map[string]int {
	w.t.Helper()
	for i := range size {
		startInGroup(w, fmt.Sprint("p", i), shape)
	}
	nodes := map[string]int{}
	for i := range size {
		nodes[awaitNode(w, fmt.Sprint("p", i))]++
	}
	return nodes
}

func TestSchedulerObeysANodeSelector(t *testing.T) {
	w := newWorld(t)
	node := w.workers()[2]
	startInGroup(w, "there", func(s *corev1.PodSpec) { s.NodeSelector = map[string]string{corev1.LabelHostname: node} })
	startInGroup(w, "nowhere", func(s *corev1.PodSpec) { s.NodeSelector = map[string]string{"example.com/missing": "yes"} })
	same(t, "the node", awaitNode(w, "there"), node)
	w.awaitUnschedulable("nowhere", "3 node(s) didn't match Pod's node affinity/selector")
	w.awaitEventOn("nowhere", "FailedScheduling", "nodes are available")
}

func TestSchedulerCountsResources(t *testing.T) {
	w := newWorld(t)
	startInGroup(w, "p", func(s *corev1.PodSpec) {
		s.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10000")}
	})
	w.awaitUnschedulable("p", "3 Insufficient cpu")
}

func TestSchedulerKeepsPodsApartUntilOneLeaves(t *testing.T) {
	w := newWorld(t)
	apart := func(s *corev1.PodSpec) {
		s.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{groupTerm}}}
	}
	same(t, "the number of nodes", len(placeGroup(w, 3, apart)), 3)
	startInGroup(w, "fourth", apart)
	startInGroup(w, "careless", func(s *corev1.PodSpec) { s.NodeSelector = map[string]string{corev1.LabelHostname: awaitNode(w, "p0")} })
	w.awaitUnschedulable("fourth", "3 node(s) didn't match pod anti-affinity rules")
	w.awaitUnschedulable("careless", "1 node(s) didn't satisfy existing pods anti-affinity rules")
	freed := awaitNode(w, "p1")
	w.deletePod("p1")
	same(t, "the fourth pod's node", awaitNode(w, "fourth"), freed)
}

func TestSchedulerPrefersPodsApart(t *testing.T) {
	w := newWorld(t)
	nodes := placeGroup(w, 4, func(s *corev1.PodSpec) {
		s.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 100, PodAffinityTerm: groupTerm}},
		}}
	})
	same(t, "the number of nodes", len(nodes), 3)
}

func TestSchedulerKeepsPodsTogether(t *testing.T) {
	w := newWorld(t)
	nodes := placeGroup(w, 3, func(s *corev1.PodSpec) {
		s.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{groupTerm}}}
	})
	same(t, "the number of nodes", len(nodes), 1)
}

func TestSchedulerBoundsTheSkew(t *testing.T) {
	w := newWorld(t)
	spread := func(s *corev1.PodSpec) {
		s.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, MinDomains: new(int32(5)), TopologyKey: corev1.LabelHostname, LabelSelector: groupTerm.LabelSelector, WhenUnsatisfiable: corev1.DoNotSchedule,
		}}
	}
	same(t, "the number of nodes", len(placeGroup(w, 3, spread)), 3)
	startInGroup(w, "fourth", spread)
	w.awaitUnschedulable("fourth", "3 node(s) didn't match pod topology spread constraints")
}

func TestSchedulerNamesTheClaimThatAPodWaitsFor(t *testing.T) {
	w := newWorld(t)
	w.createClaim(claimOf("unbound", w.name("none"), "1Mi"))
	leaving := claimOf("leaving", "standard", "1Mi")
	leaving.Finalizers = []string{"example.com/keep"}
	w.createClaim(leaving)
	defer w.patchClaim("leaving", `{"metadata":{"finalizers":null}}`)
	w.deleteClaim("leaving")
	for claim, message := range map[string]string{
		"unbound": "pod has unbound immediate PersistentVolumeClaims",
		"missing": `persistentvolumeclaim "missing" not found`,
		"leaving": `persistentvolumeclaim "leaving" is being deleted`,
	} {
		w.start(withClaim(w.pod(claim), claim))
		w.awaitUnschedulable(claim, message)
	}
}

func TestSchedulerKeepsAPodWithItsVolume(t *testing.T) {
	w := newWorld(t)
	w.createClaim(claimOf("c", "expandable", "1Mi"))
	nodes := w.workers()
	for i, name := range []string{"first", "second"} {
		pod := withClaim(w.pod(name), "c")
		pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: nodes[i]}
		w.start(pod)
		awaitNode(w, "first")
	}
	w.awaitUnschedulable("second", "node(s) didn't match PersistentVolume's node affinity")
}

func TestSchedulerGivesReadWriteOncePodToOnePod(t *testing.T) {
	w := newWorld(t)
	w.createClaim(claimOf("c", "expandable", "1Mi", corev1.ReadWriteOncePod))
	w.start(withClaim(w.pod("first", "write=/data/f,kept", "say=written"), "c"))
	w.awaitLog("first", "written")
	w.start(withClaim(w.pod("second", "show=/data/f"), "c"))
	w.awaitUnschedulable("second", "ReadWriteOncePod access mode")
	w.deletePod("first")
	w.awaitLog("second", "kept")
}
