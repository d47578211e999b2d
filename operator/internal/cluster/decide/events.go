package decide

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
)

// Event is a Kubernetes event about the cluster.
type Event struct {
	Warning         bool
	Reason, Message string
}

// eventsBetween tells of the changes in a status, so each is told once and a settled cluster has none.
func eventsBetween(before, after v1alpha1.EtcdClusterStatus) []Event {
	var events []Event
	if after.Storage.Warning != "" && after.Storage.Warning != before.Storage.Warning {
		events = append(events, Event{true, "DataAtRisk", after.Storage.Warning})
	}
	if r := after.Restore; r != nil && r.Message != "" && (before.Restore == nil || before.Restore.State != r.State) {
		events = append(events, Event{r.State == v1alpha1.RestoreSkipped, "Restore" + string(r.State), r.Message})
	}
	for _, c := range after.Conditions {
		old := meta.FindStatusCondition(before.Conditions, c.Type)
		on := c.Status == metav1.ConditionTrue
		if old != nil && old.Status == c.Status && old.Reason == c.Reason && (c.Type != v1alpha1.ConditionDeletionBlocked || old.Message == c.Message) {
			continue
		}
		switch c.Type {
		case v1alpha1.ConditionReady:
			if on {
				events = append(events, Event{false, c.Reason, c.Message})
			}
		case v1alpha1.ConditionProgressing:
			told := c.Reason == reasonReconciled || c.Reason == reasonResizeBlocked || c.Reason == reasonVolumesHoldData || c.Reason == reasonAwaitingFinish || c.Reason == reasonReverted
			if !on && !told || c.Reason == reasonOutage {
				events = append(events, Event{true, c.Reason, c.Message})
			}
		default:
			if on {
				events = append(events, Event{true, c.Type, c.Message})
			}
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
