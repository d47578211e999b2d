package builtin

import (
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/core"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

func eventsGroup() rules.Group {
	return rules.Group{
		Kinds: rules.Kinds{"events.events.k8s.io": eventRules()},
		Types: []check.Entry{
			check.Type[eventsv1.Event]{Check: func(f check.Field, e *eventsv1.Event) { core.CheckEvent(f, toCoreEvent(e), "reportingController") }},
			check.Type[eventsv1.EventSeries]{Fields: check.Fields{"count": check.Between(2, math.MaxInt64), "lastObservedTime": check.Required}},
		},
	}
}

// eventRules serves the core group's Events under events.k8s.io, whose validation is stricter.
func eventRules() rules.Kind[*eventsv1.Event] {
	return rules.Kind[*eventsv1.Event]{
		ShortNames: []string{"ev"},
		Upsert:     true,
		ValidateCreate: func(f check.Field, e *eventsv1.Event) {
			f.At("eventTime").Require(!e.EventTime.IsZero())
			f.At("type").Is(&e.Type, check.OneOf(corev1.EventTypeNormal, corev1.EventTypeWarning))
			const why = "needs to be unset"
			f.At("firstTimestamp").Forbid(!e.DeprecatedFirstTimestamp.IsZero(), why)
			f.At("lastTimestamp").Forbid(!e.DeprecatedLastTimestamp.IsZero(), why)
			f.At("count").Forbid(e.DeprecatedCount != 0, why)
			f.At("source").Forbid(e.DeprecatedSource != corev1.EventSource{}, why)
		},
		ValidateUpdate: func(f check.Field, e, old *eventsv1.Event) {
			frozen := func(e *eventsv1.Event) map[string]any {
				return map[string]any{
					"involvedObject": e.Regarding, "related": e.Related, "reason": e.Reason, "message": e.Note, "type": e.Type, "action": e.Action,
					"eventTime": e.EventTime.Truncate(time.Microsecond).UTC().String(), "reportingController": e.ReportingController, "reportingInstance": e.ReportingInstance,
				}
			}
			before := frozen(old)
			for name, value := range frozen(e) {
				f.At(name).Immutable(value, before[name])
			}
		},
		Fields: func(e *eventsv1.Event) fields.Set {
			set := core.ReferenceFields("regarding", e.Regarding)
			set["reason"], set["type"], set["reportingController"] = e.Reason, e.Type, e.ReportingController
			return set
		},
		Columns: core.EventColumns(toCoreEvent),
		Adjust: func(r *kinds.Resource) {
			r.Storage = corev1.Resource("events")
			r.ToStorage = func(obj store.Object) (store.Object, error) { return toCoreEvent(obj.(*eventsv1.Event)), nil }
			r.FromStorage = func(obj store.Object) (store.Object, error) { return fromCoreEvent(obj.(*corev1.Event)), nil }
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
