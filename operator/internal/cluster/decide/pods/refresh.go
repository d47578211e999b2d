package pods

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

const (
	// AnnotationRefreshed is changed on a pod to make its kubelet refresh the pod's volumes, which otherwise can take a
	// minute.
	AnnotationRefreshed = "etcd.holdfast.dev/refreshed"
	// AnnotationPlanRevision holds, on a pod, the hash of the plan when its volumes were last refreshed. The agent
	// reports the same hash once the kubelet has mounted that plan.
	AnnotationPlanRevision = "etcd.holdfast.dev/plan-revision"
)

// PlanIsStale says whether the plan that is mounted in the member's pod may be older than the one being saved.
func PlanIsStale(m *view.Member) bool {
	v := m.View
	revision := v.State.Plan.Revision(m.Name)
	// The kubelet's own copy of the ConfigMap can lag behind the pod's annotation, so one refresh may not be enough.
	lagging := m.Report.PlanRevision != "" && m.Report.PlanRevision != revision && sinceRefresh(m) > 2*v.BusyPoll
	return lagging || revision != v.StoredPlan.Revision(m.Name) || revision != cmp.Or(m.Pod.Annotations[AnnotationPlanRevision], revision)
}

// Refresh makes the kubelet sync the member's pod, which updates its mounted plan and Secrets and grows its file system.
func Refresh(m *view.Member, r *step.Result) {
	pod := m.Pod.DeepCopy()
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, AnnotationRefreshed, m.View.Now.UTC().Format(time.RFC3339Nano))
	pod.Annotations[AnnotationPlanRevision] = m.View.State.Plan.Revision(m.Name)
	r.Do(action.Patch{From: m.Pod, To: pod, AnyVersion: true})
}

// RefreshNowAndThen is Refresh for a step that asks at every reconcile. It does nothing if the last refresh is recent.
func RefreshNowAndThen(m *view.Member, r *step.Result) {
	if sinceRefresh(m) > m.View.Poll/6 {
		Refresh(m, r)
	}
}

func sinceRefresh(m *view.Member) time.Duration {
	last, _ := time.Parse(time.RFC3339Nano, m.Pod.Annotations[AnnotationRefreshed])
	return m.View.Now.Sub(last).Abs()
}
