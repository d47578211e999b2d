package status

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// Event is a Kubernetes event about the cluster.
type Event struct {
	Warning         bool
	Reason, Message string
}

// expectedStops are the reasons for which Progressing turns false without a warning of its own.
var expectedStops = []string{reason.Reconciled, reason.ResizeBlocked, reason.VolumesHoldData, reason.AwaitingFinish, reason.Reverted}

// eventsBetween returns an event for each change between two statuses, so each is recorded once, and a settled cluster
// has none.
func eventsBetween(before, after v1alpha1.EtcdClusterStatus) (events []Event) {
	if after.Storage.Warning != "" && after.Storage.Warning != before.Storage.Warning {
		events = append(events, Event{true, "DataAtRisk", after.Storage.Warning})
	}
	if r := after.Restore; r != nil && r.State != v1alpha1.RestorePending && (before.Restore == nil || before.Restore.State != r.State) {
		events = append(events, Event{r.State == v1alpha1.RestoreSkipped, "Restore" + string(r.State), r.Message})
	}
	for _, c := range after.Conditions {
		old := meta.FindStatusCondition(before.Conditions, c.Type)
		// DeletionBlocked lists the volumes that are left, so each new list is worth an event.
		if old != nil && old.Status == c.Status && old.Reason == c.Reason && (c.Type != v1alpha1.ConditionDeletionBlocked || old.Message == c.Message) {
			continue
		}
		switch on := c.Status == metav1.ConditionTrue; {
		case c.Type == v1alpha1.ConditionProgressing:
			if !on && !slices.Contains(expectedStops, c.Reason) || c.Reason == reason.RestartCausesOutage {
				events = append(events, Event{true, c.Reason, c.Message})
			}
		case on && c.Type == v1alpha1.ConditionReady:
			events = append(events, Event{false, c.Reason, c.Message})
		case on:
			events = append(events, Event{true, c.Type, c.Message})
		}
	}
	for _, m := range after.Members {
		for _, old := range before.Members {
			if old.Name == m.Name && old.Claim != nil && m.Claim != nil {
				events = append(events, claimEvents(old.Claim, m.Claim)...)
			}
		}
	}
	return events
}

func claimEvents(before, after *v1alpha1.ClaimStatus) []Event {
	if before.Capacity != nil && after.Capacity != nil && after.Capacity.Cmp(*before.Capacity) > 0 {
		return []Event{{false, "ClaimGrown", fmt.Sprintf("Claim %s has grown from %s to %s", after.Name, before.Capacity, after.Capacity)}}
	}
	if after.ResizeError != "" && after.ResizeError != before.ResizeError {
		return []Event{{true, "ClaimNotGrown", fmt.Sprintf("Claim %s did not grow to %s: %s", after.Name, after.Requested, after.ResizeError)}}
	}
	return nil
}
