package decide

import (
	"cmp"
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/legacy"
)

// annotationRefresh is changed on a pod to make its kubelet refresh the mounted plan, which else can take a minute.
const annotationRefresh = "etcd.holdfast.dev/refreshed"

// annotationPlanRevision is the revision of the plan at that refresh, which the pod's agent reports once it has it.
const annotationPlanRevision = "etcd.holdfast.dev/plan-revision"

// load reads the plan and the record, or begins new ones. It is false if the cluster must be left as it is.
func (d *decider) load() bool {
	d.plan = protocol.Plan{Version: protocol.Version}
	var stored protocol.Plan
	var record render.State
	var err error
	if d.ConfigMap != nil {
		stored, record, err = render.ReadPlanMap(d.ConfigMap)
	}
	// If only the record knows of a migration, the old cluster's objects are no obstacle to restoring the annotation.
	lostAnnotation := err == nil && record.Migration != nil && d.names.Owns(d.ConfigMap) && d.Cluster.Annotations[legacy.Annotation] == ""
	if !d.readMigration() || !lostAnnotation && !d.namesAreFree() {
		return false
	}
	if d.ConfigMap == nil {
		if d.ignoresClaims() {
			return false
		}
		d.beginRecord()
	} else {
		if d.plan, d.record = stored, record; err != nil {
			d.held.offer(reasonPlanUnreadable, "ConfigMap %s cannot be read (%v): run the operator version that wrote it, or delete it to have it rebuilt from the members", d.ConfigMap.Name, err)
			return false
		}
	}
	d.stored = d.plan
	d.plan.Assignments, d.plan.SetAside = map[string]protocol.Assignment{}, map[string]string{}
	maps.Copy(d.plan.Assignments, d.stored.Assignments)
	maps.Copy(d.plan.SetAside, d.stored.SetAside)
	if d.record.Owner != d.Cluster.UID {
		d.record.Owner, d.record.Adopting = d.Cluster.UID, d.plan.Token != ""
	}
	return d.recordMigration()
}

func (d *decider) namesAreFree() bool {
	check := func(kind string, exists bool, o metav1.Object) {
		if exists && !d.names.Owns(o) {
			d.held.offer(reasonNameTaken, "%s %s exists and is not this cluster's: delete it, or give the cluster another name", kind, o.GetName())
		}
	}
	check("ConfigMap", d.ConfigMap != nil, d.ConfigMap)
	check("StatefulSet", d.StatefulSet != nil && !d.inheritsSet(), d.StatefulSet)
	check("Service", d.HeadlessService != nil && !d.inheritsHeadless(), d.HeadlessService)
	check("Service", d.ClientService != nil, d.ClientService)
	check("PodDisruptionBudget", d.Budget != nil, d.Budget)
	return !d.held.set()
}

// ignoresClaims keeps a second cluster from being founded beside the retained claims of the first.
func (d *decider) ignoresClaims() bool {
	if d.StatefulSet != nil || render.StorageOf(d.Cluster.Spec).Mode() == v1alpha1.StorageClaims {
		return false
	}
	for ordinal := range render.MaxMembers {
		if claim := d.Claims[d.names.Claim(ordinal)]; claim != nil && d.names.Owns(claim) && !unbound(claim) {
			d.held.offer(reasonStorageRefused, "Claim %s is left from an earlier cluster of this name, and this spec would not use it: give storage a volumeSize to take up that data, or delete those claims", claim.Name)
		}
	}
	return d.held.set()
}

// beginRecord starts from the spec, or from what an earlier record has left behind.
func (d *decider) beginRecord() {
	spec := d.Cluster.Spec
	shape := render.AppliedSpec{Domain: d.Domain, Process: render.ProcessOf(spec), Storage: render.StorageOf(spec)}
	for _, claim := range d.Claims {
		if !d.names.Owns(claim) || shape.Storage.Mode() != v1alpha1.StorageClaims {
			continue
		}
		shape.Layout = max(shape.Layout, render.LayoutOf(claim))
		// Claims that are smaller than the spec are a resize yet to be done, which the user can still take back.
		if size := requested(claim); size.Cmp(*shape.Storage.VolumeSize) < 0 {
			shape.Storage.VolumeSize = &size
		}
	}
	if d.StatefulSet != nil {
		if old, ok := render.AppliedSpecOf(d.StatefulSet); ok {
			shape = old
		}
	}
	d.record = render.State{Version: render.Version, Owner: d.Cluster.UID, Size: d.wantedSize(), Applied: shape}
}

func (d *decider) wantedSize() int {
	if d.stoppedForBackups() {
		return 0
	}
	if d.Cluster.Spec.Size == nil {
		return 3
	}
	return int(*d.Cluster.Spec.Size)
}

func (d *decider) savePlan() {
	want := d.names.PlanMap(d.plan, d.record)
	switch {
	case d.ConfigMap == nil:
		d.out.First = append(d.out.First, action.Create{Object: want})
	case !maps.Equal(d.ConfigMap.Data, want.Data):
		next := d.ConfigMap.DeepCopy()
		next.Data = want.Data
		d.out.First = append(d.out.First, action.Update{Object: next})
	}
	for _, m := range d.members {
		if !m.present() || d.stock(m) {
			continue
		}
		revision := d.plan.Revision(m.name)
		last, _ := time.Parse(time.RFC3339Nano, m.pod.Annotations[annotationRefresh])
		// The kubelet's own copy of the ConfigMap can lag behind the pod's annotation, so once may not be enough.
		lagging := m.report.PlanRevision != "" && m.report.PlanRevision != revision && d.Now.Sub(last).Abs() > 2*d.BusyPoll
		refreshed := cmp.Or(m.pod.Annotations[annotationPlanRevision], revision)
		if lagging || revision != d.stored.Revision(m.name) || revision != refreshed {
			d.refresh(m)
		}
	}
}

func (d *decider) refreshNowAndThen(m *member) {
	if last, _ := time.Parse(time.RFC3339Nano, m.pod.Annotations[annotationRefresh]); d.Now.Sub(last).Abs() > d.Poll/6 {
		d.refresh(m)
	}
}

func (d *decider) refresh(m *member) {
	pod := m.pod.DeepCopy()
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, annotationRefresh, d.Now.UTC().Format(time.RFC3339Nano))
	pod.Annotations[annotationPlanRevision] = d.plan.Revision(m.name)
	d.do(action.Patch{From: m.pod, To: pod, AnyVersion: true})
}

func (d *decider) saveAnnotations() {
	if d.plan.Token != "" {
		metav1.SetMetaDataAnnotation(&d.object.ObjectMeta, v1alpha1.AnnotationHistory, d.plan.Token)
		if origin := d.restoreOrigin(); origin != "" {
			d.object.Annotations[v1alpha1.AnnotationRestored] = origin
		}
	}
	if !maps.Equal(d.object.Annotations, d.Cluster.Annotations) {
		d.do(action.Patch{From: d.Cluster, To: d.object})
	}
}
