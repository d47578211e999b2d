package migration

import (
	"maps"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/health"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/membership"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/tls"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/workload"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/legacy"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// TakesOverSet says whether the StatefulSet is the old cluster's, and is to be taken over. It checks the selector as
// well as the name, so that the migration annotation cannot be used to take over an unrelated StatefulSet.
func TakesOverSet(v *view.View) bool {
	return v.Migration.InPlace() && v.StatefulSet != nil && maps.Equal(v.StatefulSet.Spec.Selector.MatchLabels, oldSelector(v))
}

// TakesOverService reports whether the headless Service is the old cluster's, and is to be taken over.
func TakesOverService(v *view.View) bool {
	return v.Migration.InPlace() && v.HeadlessService != nil && maps.Equal(v.HeadlessService.Spec.Selector, oldSelector(v))
}

// WatchInPlace does all the work of an in-place migration before `migrate finish`. It adds the client Service, and
// changes none of the older operator's objects.
func WatchInPlace(v *view.View) (r step.Result) {
	v = v.Edit(&r)
	if v.HeadlessService == nil {
		workload.KeepService(v, nil, v.Names.NewHeadlessService(), &r)
	}
	if v.GoingBack() {
		r.Progress.Offer(reason.Reverting, "Handing the members back to the old operator")
		conclude(v, legacy.Reverted, &r)
		return r
	}
	tls.KeepLegacy(v, &r)
	workload.KeepService(v, v.ClientService, v.Names.NewClientService(), &r)
	if r.Blocked.OfferNote(AwaitFinish(v.After(r)).Blocked.Note); r.Blocked.IsSet() {
		r.Blocked.Message += ". Changes to the spec wait until then"
	}
	r.Blocked.OfferNote(membership.MissingCredentials(v))
	return r
}

// HasObjectsToTakeOver says whether TakeOver has work left. Once it has none, the usual steps may replace the StatefulSet
// and restart the pods.
func HasObjectsToTakeOver(v *view.View) bool {
	return v.Migration.InPlace() && len(TakeOver(v).Chains) > 0
}

// TakeOver gives the cluster's label to the old pods, PVCs and headless Service. It also has that Service publish
// unready addresses, as our pods need.
func TakeOver(v *view.View) (r step.Result) {
	r.Progress.Offer(reason.Migrating, "Taking over the old pods, claims and Service")
	label := func(o client.Object) {
		if !v.Names.Owns(o) {
			next := o.DeepCopyObject().(client.Object)
			next.SetLabels(v.Names.WithClusterLabel(o.GetLabels()))
			r.Do(action.Patch{From: o, To: next})
		}
	}
	for _, m := range v.Members {
		if m.Pod != nil {
			label(m.Pod)
		}
		claim := v.Claims[v.Names.Claim(m.Ordinal)]
		if claim == nil || v.Migration.Peers[m.Name] == "" {
			continue
		}
		if m.Pod != nil && render.MountedClaim(m.Pod) == claim.Name || labels.SelectorFromSet(oldSelector(v)).Matches(labels.Set(claim.Labels)) {
			label(claim)
		}
	}
	if service := v.HeadlessService; service != nil && (!v.Names.Owns(service) || !service.Spec.PublishNotReadyAddresses) {
		next := service.DeepCopy()
		next.Labels, next.Spec.PublishNotReadyAddresses = v.Names.WithClusterLabel(next.Labels), true
		r.Do(action.Update{Object: next})
	}
	return r
}

// finishInPlace waits for the normal rolling restart to replace every pod of the older operator. A member that serves
// from a new pod has adopted its old data.
func finishInPlace(v *view.View, r *step.Result) {
	left := v.Members.Any(func(m *view.Member) bool { return m.InLegacyPod() || m.Peer != nil && !m.Serving })
	if !left && v.HasMemberList() {
		// Remove the init container that runs as root from the StatefulSet first, so that the namespace may forbid such
		// containers as soon as `migrate finish` has returned.
		if forgetLegacyData(v.State); v.SetIsCurrent() {
			conclude(v, legacy.Finished, r)
		}
	}
	r.Progress.Offer(reason.Migrating, "Restarting the members under Holdfast, one at a time%s", health.VotersObstacle(v))
}
