package builtin

import (
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/core"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

func eventsGroup() rules.Table {
	return rules.Table{
		"events.events.k8s.io": eventRules(),
	}
}

const maxNote = 1024

// eventRules serves the core group's Events under events.k8s.io, whose validation is stricter.
func eventRules() rules.Kind[*eventsv1.Event] {
	return rules.Kind[*eventsv1.Event]{
		ShortNames: []string{"ev"},
		Upsert:     true,
		Validate: func(e *eventsv1.Event) field.ErrorList {
			var p rules.Problems
			p.Require(field.NewPath("eventTime"), !e.EventTime.IsZero())
			p.Require(field.NewPath("reportingController"), e.ReportingController != "")
			p.Require(field.NewPath("reportingInstance"), e.ReportingInstance != "")
			p.Require(field.NewPath("action"), e.Action != "")
			p.Require(field.NewPath("reason"), e.Reason != "")
			p.Add(rules.OneOf(field.NewPath("type"), e.Type, corev1.EventTypeNormal, corev1.EventTypeWarning)...)
			if len(e.Note) > maxNote {
				p.Invalid(field.NewPath("message"), "", "can have at most 1024 characters")
			}
			return p.List
		},
		Fields: func(e *eventsv1.Event) fields.Set {
			set := core.ReferenceFields("regarding", e.Regarding)
			set["reason"], set["type"], set["reportingController"] = e.Reason, e.Type, e.ReportingController
			return set
		},
		Columns: core.EventColumns(toCoreEvent),
		Adjust: func(r *kinds.Resource) {
			r.Storage = corev1.Resource("events")
			r.ToStorage = func(obj store.Object) store.Object { return toCoreEvent(obj.(*eventsv1.Event)) }
			r.FromStorage = func(obj store.Object) store.Object { return fromCoreEvent(obj.(*corev1.Event)) }
		},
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
