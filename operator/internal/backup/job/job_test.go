package job

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
)

func order(kind Kind, template v1alpha1.PodTemplate) Spec {
	return Spec{
		Names: render.Names{Namespace: "ns", Name: "demo"}, Kind: kind, Claim: "theirs",
		Cluster: &v1alpha1.EtcdCluster{Spec: v1alpha1.EtcdClusterSpec{PodTemplate: &template}},
	}
}

func TestASidecarIsNotTakenForTheAgent(t *testing.T) {
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	ended := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Message: `{"version":1,"snapshot":{"revision":7}}`}}
	run := Status{Job: order(Take, v1alpha1.PodTemplate{}).Job(), Pod: &corev1.Pod{}}
	run.Pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "istio-proxy", State: running}, {Name: "take", State: ended}}
	if result, _, ok := run.Result(); !ok || result.Snapshot == nil || run.Active() {
		t.Errorf("beside a sidecar that runs on, the outcome is %+v, %t", result, ok)
	}
	run.Pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "istio-proxy", State: ended}, {Name: "take", State: running}}
	if result, _, ok := run.Result(); ok {
		t.Errorf("the end of a sidecar gives the outcome %+v", result)
	}
}

func TestAJobsPodHasTheMembersMetadataAndIsNeverTakenForOne(t *testing.T) {
	var template v1alpha1.PodTemplate
	template.Metadata.Labels = map[string]string{"sidecar.istio.io/inject": "false", v1alpha1.LabelCluster: "demo"}
	template.Metadata.Annotations = map[string]string{"linkerd.io/inject": "disabled"}
	pod := order(Take, template).Job().Spec.Template
	if pod.Labels["sidecar.istio.io/inject"] != "false" || pod.Annotations["linkerd.io/inject"] != "disabled" {
		t.Errorf("the pod has the labels %v and the annotations %v", pod.Labels, pod.Annotations)
	}
	if pod.Labels[v1alpha1.LabelCluster] == "demo" || len(pod.Spec.ReadinessGates) == 0 {
		t.Errorf("a Service could send clients to a pod with the labels %v and the gates %v", pod.Labels, pod.Spec.ReadinessGates)
	}
}

func TestNoJobChangesTheOwnersOfOtherPeoplesFiles(t *testing.T) {
	var template v1alpha1.PodTemplate
	template.Spec.SecurityContext = &corev1.PodSecurityContext{FSGroup: new(int64(2000))}
	for _, kind := range []Kind{Check, Take, Erase, Serve, Receive, List} {
		s := order(kind, template).Job().Spec.Template.Spec.SecurityContext
		if s.FSGroup != nil || !slices.Contains(s.SupplementalGroups, 2000) {
			t.Errorf("%s runs with %v", kind, s)
		}
	}
}

func TestOnlyTheOperatorsOwnClaimIsGivenToTheJobsGroup(t *testing.T) {
	o := order(Take, v1alpha1.PodTemplate{})
	own := o.NewBackupClaim(v1alpha1.Claim{VolumeSize: new(resource.MustParse("1Gi"))})
	for claim, want := range map[*corev1.PersistentVolumeClaim]bool{own: true, {}: false, nil: false} {
		if o.OnlyBackups = render.HoldsOnlyBackups(claim); (o.Job().Spec.Template.Spec.SecurityContext.FSGroup != nil) != want {
			t.Errorf("on %v, Own is %t", claim, o.OnlyBackups)
		}
	}
}
