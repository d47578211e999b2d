package kinds

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/holdfast-etcd/holdfast/sim/internal/store"
)

const maxNote = 1024

func eventRules() rules[*corev1.Event] {
	return rules[*corev1.Event]{
		shortNames: []string{"ev"},
		upsert:     true,
		name:       anyName,
		fields: func(e *corev1.Event) fields.Set {
			set := referenceFields("involvedObject", e.InvolvedObject)
			set["reason"], set["type"], set["reportingComponent"] = e.Reason, e.Type, e.ReportingController
			set["source"] = cmp.Or(e.Source.Component, e.ReportingController)
			return set
		},
		columns: eventColumns(func(e *corev1.Event) *corev1.Event { return e }),
	}
}

// newEventRules serves the same objects as events.k8s.io, which is stricter.
func newEventRules() rules[*eventsv1.Event] {
	return rules[*eventsv1.Event]{
		shortNames: []string{"ev"},
		upsert:     true,
		validate: func(e *eventsv1.Event) field.ErrorList {
			var p problems
			p.require(field.NewPath("eventTime"), !e.EventTime.IsZero())
			p.require(field.NewPath("reportingController"), e.ReportingController != "")
			p.require(field.NewPath("reportingInstance"), e.ReportingInstance != "")
			p.require(field.NewPath("action"), e.Action != "")
			p.require(field.NewPath("reason"), e.Reason != "")
			p.add(oneOf(field.NewPath("type"), e.Type, corev1.EventTypeNormal, corev1.EventTypeWarning)...)
			if len(e.Note) > maxNote {
				p.invalid(field.NewPath("message"), "", "can have at most 1024 characters")
			}
			return p.list
		},
		fields: func(e *eventsv1.Event) fields.Set {
			set := referenceFields("regarding", e.Regarding)
			set["reason"], set["type"], set["reportingController"] = e.Reason, e.Type, e.ReportingController
			return set
		},
		columns: eventColumns(toCoreEvent),
		adjust: func(r *Resource) {
			r.Storage = corev1.Resource("events")
			r.ToStorage = func(obj store.Object) store.Object { return toCoreEvent(obj.(*eventsv1.Event)) }
			r.FromStorage = func(obj store.Object) store.Object { return fromCoreEvent(obj.(*corev1.Event)) }
		},
	}
}

// anyName leaves a name to the check that all kinds share: it must fit in a URL path.
func anyName(string, bool) []string { return nil }

func referenceFields(prefix string, ref corev1.ObjectReference) fields.Set {
	return fields.Set{
		prefix + ".apiVersion": ref.APIVersion, prefix + ".kind": ref.Kind,
		prefix + ".namespace": ref.Namespace, prefix + ".name": ref.Name, prefix + ".uid": string(ref.UID),
		prefix + ".resourceVersion": ref.ResourceVersion, prefix + ".fieldPath": ref.FieldPath,
	}
}

func eventColumns[T store.Object](core func(T) *corev1.Event) []column[T] {
	return []column[T]{
		col("Last Seen", func(obj T) string {
			e := core(obj)
			if e.Series != nil {
				return since(e.Series.LastObservedTime.Time)
			}
			return since(cmp.Or(e.LastTimestamp.Time, e.EventTime.Time))
		}),
		col("Type", func(obj T) string { return core(obj).Type }),
		col("Reason", func(obj T) string { return core(obj).Reason }),
		col("Object", func(obj T) string {
			ref := core(obj).InvolvedObject
			return strings.ToLower(ref.Kind) + "/" + ref.Name
		}),
		col("Message", func(obj T) string { return strings.TrimSpace(core(obj).Message) }),
		wide("Name", func(obj T) string { return obj.GetName() }),
	}
}

func toCoreEvent(e *eventsv1.Event) *corev1.Event {
	return &corev1.Event{
		TypeMeta:            metav1.TypeMeta{APIVersion: "v1", Kind: "Event"},
		ObjectMeta:          e.ObjectMeta,
		InvolvedObject:      e.Regarding,
		Related:             e.Related,
		Reason:              e.Reason,
		Message:             e.Note,
		Type:                e.Type,
		Action:              e.Action,
		EventTime:           e.EventTime,
		Series:              (*corev1.EventSeries)(e.Series),
		ReportingController: e.ReportingController,
		ReportingInstance:   e.ReportingInstance,
		Source:              e.DeprecatedSource,
		FirstTimestamp:      e.DeprecatedFirstTimestamp,
		LastTimestamp:       e.DeprecatedLastTimestamp,
		Count:               e.DeprecatedCount,
	}
}

func fromCoreEvent(e *corev1.Event) *eventsv1.Event {
	return &eventsv1.Event{
		TypeMeta:                 metav1.TypeMeta{APIVersion: eventsv1.SchemeGroupVersion.String(), Kind: "Event"},
		ObjectMeta:               e.ObjectMeta,
		Regarding:                e.InvolvedObject,
		Related:                  e.Related,
		Reason:                   e.Reason,
		Note:                     e.Message,
		Type:                     e.Type,
		Action:                   e.Action,
		EventTime:                e.EventTime,
		Series:                   (*eventsv1.EventSeries)(e.Series),
		ReportingController:      e.ReportingController,
		ReportingInstance:        e.ReportingInstance,
		DeprecatedSource:         e.Source,
		DeprecatedFirstTimestamp: e.FirstTimestamp,
		DeprecatedLastTimestamp:  e.LastTimestamp,
		DeprecatedCount:          e.Count,
	}
}
