package kubelet_test

import (
	"strings"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/sim"
)

func TestARebootRerunsInitContainersAndKeepsEmptyDirs(t *testing.T) {
	w := start(t, sim.Options{})
	const mounts = "volumeMounts: [{name: v, mountPath: /v}]"
	w.pod("p", mounts+", args: ['append=/v/runs,main', sync=/v/runs, show=/v/runs, 'serve=:80']",
		"nodeName: node-1, volumes: [{name: v, emptyDir: {}}], initContainers: [{name: init, image: testprogram, args: ['append=/v/runs,init', exit=0], "+mounts+"}]")
	w.await(w.log("p"), "init\nmain\n")
	w.await(w.status("p"), ready)
	before, err := w.pods.Get(t.Context(), "p", metav1.GetOptions{})
	w.must(err)

	w.must(w.StopNode(t.Context(), "node-1"))
	if status := w.status("p")(); !strings.Contains(status, unready) || len(w.Processes()) > 0 {
		t.Errorf("after the power cut, processes %v run and the status is %s", w.Processes(), status)
	}
	_, err = w.DialContext(t.Context(), "tcp", before.Status.PodIP+":80")
	w.refused(err, "no route to host")
	w.pod("new", "", "nodeSelector: {kubernetes.io/hostname: node-1}")
	w.await(w.status("new"), "1 node(s) had untolerated taint")

	w.must(w.StartNode(t.Context(), "node-1"))
	w.await(w.log("p"), "init\nmain\ninit\nmain\n")
	if status := w.await(w.status("p"), ready, "ExitCode:255"); strings.Contains(status, "PodIP:"+before.Status.PodIP+",") {
		t.Errorf("the pod kept its address: %s", status)
	}
	w.await(w.status("new"), ready)
}

func TestADeadNodeHoldsItsPodsAndVolumesUntilTheyAreForcedOut(t *testing.T) {
	w := start(t, sim.Options{})
	w.claim("c", "shared", "ReadWriteOnce")
	const source = "persistentVolumeClaim: {claimName: c}"
	w.podOn("old", "node-1", source, "'write=/v/f,kept', sync=/v/f, say=written")
	w.await(w.log("old"), "written")
	w.must(w.StopNode(t.Context(), "node-1"))
	w.deletePod("old", 1)
	w.podOn("new", "node-2", source, "show=/v/f")
	w.await(w.events, "new FailedAttachVolume: Multi-Attach error")
	w.await(w.status("old"), "Phase:Running")
	w.deletePod("old", 0)
	w.await(w.log("new"), "kept")
}

func TestDeletingANodeRemovesItsPods(t *testing.T) {
	w := start(t, sim.Options{Speed: 1000})
	w.pod("p", "", "nodeName: node-1")
	w.await(w.status("p"), ready)
	w.must(w.StopNode(t.Context(), "node-1"))
	w.must(w.core.Nodes().Delete(t.Context(), "node-1", metav1.DeleteOptions{}))
	w.await(w.status("p"), "gone")
	w.must(w.StartNode(t.Context(), "node-1"))
	w.pod("p", "", "nodeSelector: {kubernetes.io/hostname: node-1}")
	w.await(w.status("p"), ready)
	w.refused(w.StopNode(t.Context(), "node-9"), "the nodes are node-1 to node-3")
}

func TestCordonsAndTaintsKeepPodsOff(t *testing.T) {
	w := start(t, sim.Options{Nodes: 2})
	w.apply("{apiVersion: v1, kind: Node, metadata: {name: node-1}, spec: {unschedulable: true}}")
	w.apply("{apiVersion: v1, kind: Node, metadata: {name: node-2}, spec: {taints: [{key: special, effect: NoSchedule}]}}")
	// The scheduler's cache of nodes has both changes once it reports them.
	w.pod("unschedulable", "", "nodeSelector: {missing: label}")
	const refusal = "0/2 nodes are available: 1 node(s) had untolerated taint(s), 1 node(s) were unschedulable."
	w.await(w.status("unschedulable"), refusal)
	w.pod("plain", "", "")
	w.pod("tolerant", "", "tolerations: [{key: special, operator: Exists}]")
	w.await(w.status("plain"), refusal)
	w.await(w.status("tolerant"), `on "node-2"`)
	w.apply("{apiVersion: v1, kind: Node, metadata: {name: node-1}, spec: {unschedulable: false}}")
	w.await(w.status("plain"), `on "node-1"`)
}

func TestAStoppedContainerFailsItsProbeUntilItContinues(t *testing.T) {
	w := start(t, sim.Options{})
	w.pod("p", "args: ['serve=:80'], readinessProbe: {httpGet: {port: 80}, periodSeconds: 1, failureThreshold: 1}", "")
	w.await(w.status("p"), ready)
	w.must(w.SignalContainer("default", "p", "main", syscall.SIGSTOP))
	w.await(w.status("p"), unready)
	w.must(w.SignalContainer("default", "p", "main", syscall.SIGCONT))
	w.await(w.status("p"), ready, "RestartCount:0")
	w.refused(w.SignalContainer("default", "p", "other", syscall.SIGKILL), `has no container "other"`)
	w.refused(w.SignalContainer("default", "other", "main", syscall.SIGKILL), "no node has a pod default/other")
}

func TestAPhaseThatIsSetFromOutsideEndsThePod(t *testing.T) {
	w := start(t, sim.Options{})
	w.pod("p", "args: [say=up]", "")
	w.await(w.log("p"), "up")
	_, err := w.pods.Patch(t.Context(), "p", "application/merge-patch+json", []byte(`{"status":{"phase":"Failed"}}`), metav1.PatchOptions{}, "status")
	w.must(err)
	w.await(w.status("p"), "Phase:Failed", "Reason:Completed", unready)
}
