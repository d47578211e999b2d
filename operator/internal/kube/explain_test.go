package kube

import (
	"context"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// eventReader lists its events, whose resource versions rise in their order.
type eventReader struct {
	client.Reader
	events []corev1.Event
}

func (r eventReader) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	events := list.(*corev1.EventList)
	for i, e := range r.events {
		e.ObjectMeta = metav1.ObjectMeta{ResourceVersion: strconv.Itoa(i + 1)}
		events.Items = append(events.Items, e)
	}
	return nil
}

func TestAPodsWarningIsQuotedOnlyWhileItHolds(t *testing.T) {
	warning := func(reason string) corev1.Event {
		return corev1.Event{Type: corev1.EventTypeWarning, Reason: reason, Message: reason}
	}
	normal := func(reason string) corev1.Event { return corev1.Event{Type: corev1.EventTypeNormal, Reason: reason} }
	for name, c := range map[string]struct {
		node   string
		events []corev1.Event
		want   string
	}{
		"a mount fails":                        {"a", []corev1.Event{warning("FailedMount"), normal("Scheduled")}, "FailedMount"},
		"a pull is repeated":                   {"a", []corev1.Event{warning("Failed"), normal("BackOff")}, "Failed"},
		"a container started after the mount":  {"a", []corev1.Event{warning("FailedMount"), normal("Started")}, ""},
		"the next container cannot be created": {"a", []corev1.Event{normal("Started"), warning("Failed")}, "Failed"},
		"a probe fails":                        {"a", []corev1.Event{warning("FailedMount"), warning("Unhealthy")}, ""},
		"no node fits":                         {"", []corev1.Event{warning("FailedScheduling")}, "FailedScheduling"},
		"a node fitted later":                  {"a", []corev1.Event{warning("FailedScheduling"), normal("Scheduled")}, ""},
	} {
		pod := &corev1.Pod{Spec: corev1.PodSpec{NodeName: c.node}}
		if got, err := LastWarning(t.Context(), eventReader{events: c.events}, pod, true); err != nil || got != c.want {
			t.Errorf("%s: the warning is %q (%v), want %q", name, got, err, c.want)
		}
	}
}
