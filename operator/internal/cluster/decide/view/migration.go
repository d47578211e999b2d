package view

import (
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/legacy"
)

// Migration is the cluster's migration from an older operator, as its annotation describes it.
type Migration struct {
	// Migration is nil if there is none, or if it has finished.
	*legacy.Migration
	// Unknown is true if there is a migration whose annotation is unreadable or lost.
	Unknown bool
	// Withdrawing is true while this operator's members are being removed, so that only the older operator's remain.
	Withdrawing bool
}

func migrationOf(c *v1alpha1.EtcdCluster) Migration {
	m, err := legacy.Of(c)
	if m == nil || m.Phase == legacy.Finished {
		return Migration{Unknown: err != nil}
	}
	return Migration{Migration: m}
}

// Active says whether a migration is under way.
func (m Migration) Active() bool { return m.Migration != nil }

// In says whether a migration is under way and in the given phase.
func (m Migration) In(phase legacy.Phase) bool { return m.Active() && m.Phase == phase }

// InPlace says whether the migration adopts the old pods and PVCs, and does not add members beside them.
func (m Migration) InPlace() bool { return m.Active() && m.From.InPlace() }

// HasTLS says whether a migration is under way whose old members speak TLS.
func (m Migration) HasTLS() bool { return m.Active() && m.TLS != nil }

// GoingBack says whether the migration is being reverted. A deletion before `migrate finish` counts as a revert, since
// the data is still the old cluster's.
func (v *View) GoingBack() bool {
	return v.Migration.In(legacy.Reverting) || v.Migration.In(legacy.Started) && v.Deleting()
}

// IsLegacy says whether the member is an older operator's, in a pod whose name this operator would not use. Its ordinal
// is above every size, so it counts toward quorum and the PodDisruptionBudget like any other member, and a scale-down
// removes it.
func (m *Member) IsLegacy() bool { return m.Ordinal >= render.MaxMembers }

// Ended says whether an older operator's member can never run again, since nothing restarts or replaces its pod.
func (m *Member) Ended() bool {
	return m.IsLegacy() && (m.Pod == nil || m.Pod.Status.Phase == corev1.PodFailed || m.Pod.Status.Phase == corev1.PodSucceeded)
}

// InLegacyPod says whether the member runs in a pod that an older operator made, under whichever name.
func (m *Member) InLegacyPod() bool {
	return m.View.Migration.Active() && m.Pod != nil && render.IsLegacyPod(m.Pod)
}

// mustNotRestart says whether the member's pod must be left running, since nothing would bring it back as it is.
func mustNotRestart(m *Member) bool {
	return m.InLegacyPod() && (m.IsLegacy() || !m.View.Migration.In(legacy.Finishing))
}

// Redirect changes the selector of a wanted Service for a migration, and returns the Service. Every member keeps its DNS
// name throughout, and clients are led away from members before those are removed.
func (v *View) Redirect(service *corev1.Service) *corev1.Service {
	const manager = "app.kubernetes.io/managed-by"
	m, forClients := v.Migration, service.Name == v.Names.ClientService()
	switch {
	case !m.Active():
	case forClients && onlyUnreadyLegacyPodsServe(v):
		service.Spec.Selector, service.Spec.PublishNotReadyAddresses = m.From.Selector(v.Names.Name), true
	case m.InPlace(), forClients && m.Withdrawing:
		service.Spec.Selector = m.From.Selector(v.Names.Name)
	case forClients && m.In(legacy.Finishing):
		service.Spec.Selector[manager] = v.WantedSet().Spec.Template.Labels[manager]
	}
	return service
}

// onlyUnreadyLegacyPodsServe says whether clients have only the older operator's members to go to, and none of their
// pods is ready.
func onlyUnreadyLegacyPodsServe(v *View) bool {
	return !v.Migration.In(legacy.Finishing) && v.Members.Any(func(m *Member) bool { return m.IsLegacy() && !m.Ended() }) &&
		!v.Members.Any(func(m *Member) bool { return passesProbe(m) && (m.IsLegacy() || !v.Migration.Withdrawing) })
}

// clientsWereRedirected says whether the client Service no longer leads to the members that a migration is to remove.
func clientsWereRedirected(v *View) bool {
	return !v.Migration.Active() || v.ClientService != nil && maps.Equal(v.ClientService.Spec.Selector, v.Redirect(v.Names.NewClientService()).Spec.Selector)
}
