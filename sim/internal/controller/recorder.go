package controller

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/tools/record/util"
	"k8s.io/client-go/tools/reference"
)

// backlog is how many Events may be queued for writing. Further Events are dropped.
const backlog = 1000

// Recorder is a record.EventRecorder that queues Events, and writes them while Run is running. client-go's broadcaster
// is not used because it logs to standard error whenever the simulator stops, or a namespace is deleted, with Events
// still queued.
type Recorder struct {
	client    kubernetes.Interface
	component string
	pending   chan *corev1.Event
}

// NewRecorder returns the recorder of one component.
func NewRecorder(client kubernetes.Interface, component string) *Recorder {
	return &Recorder{client: client, component: component, pending: make(chan *corev1.Event, backlog)}
}

// Event implements record.EventRecorder.
func (r *Recorder) Event(obj runtime.Object, eventType, reason, message string) {
	r.AnnotatedEventf(obj, nil, eventType, reason, "%s", message)
}

// Eventf implements record.EventRecorder.
func (r *Recorder) Eventf(obj runtime.Object, eventType, reason, format string, args ...any) {
	r.AnnotatedEventf(obj, nil, eventType, reason, format, args...)
}

// AnnotatedEventf implements record.EventRecorder.
func (r *Recorder) AnnotatedEventf(obj runtime.Object, annotations map[string]string, eventType, reason, format string, args ...any) {
	ref, err := reference.GetReference(scheme.Scheme, obj)
	if err != nil {
		return
	}
	now := metav1.Now()
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: util.GenerateEventName(ref.Name, time.Now().UnixNano()), Namespace: ref.Namespace, Annotations: annotations},
		InvolvedObject: *ref, Type: eventType, Reason: reason, Message: fmt.Sprintf(format, args...),
		Source: corev1.EventSource{Component: r.component}, ReportingController: r.component,
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	if event.Namespace == "" {
		event.Namespace = metav1.NamespaceDefault
	}
	select {
	case r.pending <- event:
	default:
	}
}

// Run implements Runner. Writing Events is best effort, so one that the API server refuses is dropped.
func (r *Recorder) Run(ctx context.Context) {
	correlator := record.NewEventCorrelatorWithOptions(record.CorrelatorOptions{SpamKeyFunc: repeatKey})
	for {
		select {
		case <-ctx.Done():
			return
		case event := <-r.pending:
			if result, err := correlator.EventCorrelate(event); err == nil && !result.Skip {
				if written, err := r.write(ctx, result.Event, result.Patch); err == nil {
					correlator.UpdateState(written)
				}
			}
		}
	}
}

// repeatKey returns the key by which repeated Events are rate-limited, which differs for each message. client-go uses
// one key per object, but the simulator's controllers sync far more often than real ones, so their repeats would crowd
// out new Events.
func repeatKey(event *corev1.Event) string {
	return fmt.Sprintln(event.InvolvedObject.Namespace, event.InvolvedObject.Name, event.InvolvedObject.UID, event.Reason, event.Message)
}

func (r *Recorder) write(ctx context.Context, event *corev1.Event, patch []byte) (*corev1.Event, error) {
	events := r.client.CoreV1().Events(event.Namespace)
	if event.Count > 1 {
		written, err := events.Patch(ctx, event.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
		if !apierrors.IsNotFound(err) {
			return written, err
		}
	}
	event.ResourceVersion = ""
	return events.Create(ctx, event, metav1.CreateOptions{})
}
