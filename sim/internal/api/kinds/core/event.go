package core

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

func eventRules() rules.Kind[*corev1.Event] {
	return rules.Kind[*corev1.Event]{
		ShortNames:   []string{"ev"},
		Upsert:       true,
		Name:         rules.AnyName,
		AnyFinalizer: true,
		Fields: func(e *corev1.Event) fields.Set {
			set := ReferenceFields("involvedObject", e.InvolvedObject)
			set["reason"], set["type"], set["reportingComponent"] = e.Reason, e.Type, e.ReportingController
			set["source"] = cmp.Or(e.Source.Component, e.ReportingController)
			return set
		},
		Columns: EventColumns(func(e *corev1.Event) *corev1.Event { return e }),
	}
}

var eventTypes = []check.Entry{check.Type[corev1.Event]{Check: func(f check.Field, e *corev1.Event) { CheckEvent(f, e, "reportingComponent") }}}

// CheckEvent makes the checks that both Event APIs share. An Event with an eventTime is held to stricter ones.
// controller is the name of the field that names the reporting controller.
func CheckEvent(f check.Field, e *corev1.Event, controller string) {
	about, at := e.InvolvedObject.Namespace, f.At("involvedObject.namespace")
	if e.EventTime.IsZero() {
		at.Want(cmp.Or(about, metav1.NamespaceDefault) == e.Namespace, about, "does not match event.namespace")
		return
	}
	at.Want(about != "" || e.Namespace == metav1.NamespaceDefault || e.Namespace == metav1.NamespaceSystem, about, "does not match event.namespace")
	f.At(controller).Is(e.ReportingController, check.QualifiedName.Required())
	for name, value := range map[string]string{"reportingInstance": e.ReportingInstance, "action": e.Action, "reason": e.Reason} {
		f.At(name).Is(value, check.MaxLength(128).Required())
	}
	f.At("message").Want(len(e.Message) <= 1024, "", "can have at most 1024 characters")
}

// ReferenceFields returns the fields of an object reference that a field selector can test.
func ReferenceFields(prefix string, ref corev1.ObjectReference) fields.Set {
	return fields.Set{
		prefix + ".apiVersion": ref.APIVersion, prefix + ".kind": ref.Kind,
		prefix + ".namespace": ref.Namespace, prefix + ".name": ref.Name, prefix + ".uid": string(ref.UID),
		prefix + ".resourceVersion": ref.ResourceVersion, prefix + ".fieldPath": ref.FieldPath,
	}
}

// EventColumns returns the kubectl get columns of Events. core converts T, the Event type of either API group, to a
// core Event.
func EventColumns[T store.Object](core func(T) *corev1.Event) []rules.Column[T] {
	return []rules.Column[T]{
		rules.Col("Last Seen", func(obj T) string {
			e := core(obj)
			if e.Series != nil {
				return rules.Since(e.Series.LastObservedTime.Time)
			}
			return rules.Since(cmp.Or(e.LastTimestamp.Time, e.EventTime.Time))
		}),
		rules.Col("Type", func(obj T) string { return core(obj).Type }),
		rules.Col("Reason", func(obj T) string { return core(obj).Reason }),
		rules.Col("Object", func(obj T) string {
			ref := core(obj).InvolvedObject
			return strings.ToLower(ref.Kind) + "/" + ref.Name
		}),
		rules.Col("Message", func(obj T) string { return strings.TrimSpace(core(obj).Message) }),
		rules.Wide("Name", func(obj T) string { return obj.GetName() }),
	}
}
