package rules

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// Column is one column of kubectl get.
type Column[T store.Object] struct {
	name string
	wide bool
	cell func(T) string
}

// Col returns a column that is always shown.
func Col[T store.Object](name string, cell func(T) string) Column[T] {
	return Column[T]{name: name, cell: cell}
}

// Wide returns a column that is shown only with -o wide.
func Wide[T store.Object](name string, cell func(T) string) Column[T] {
	return Column[T]{name: name, wide: true, cell: cell}
}

func nameColumn[T store.Object]() Column[T] {
	return Col("Name", func(obj T) string { return obj.GetName() })
}

// Age returns the usual column of an object's age.
func Age[T store.Object]() Column[T] {
	return Col("Age", func(obj T) string { return Since(obj.GetCreationTimestamp().Time) })
}

// Printer returns a function for Resource.Table. It puts a Name column first unless there is one, and shows the age if
// no columns are given.
func Printer[T store.Object](columns []Column[T]) func([]store.Object) ([]metav1.TableColumnDefinition, [][]any, error) {
	if columns == nil {
		columns = []Column[T]{Age[T]()}
	}
	if !slices.ContainsFunc(columns, func(c Column[T]) bool { return c.name == "Name" }) {
		columns = slices.Insert(columns, 0, nameColumn[T]())
	}
	return func(objects []store.Object) ([]metav1.TableColumnDefinition, [][]any, error) {
		definitions := make([]metav1.TableColumnDefinition, len(columns))
		rows := make([][]any, len(objects))
		for i, c := range columns {
			definitions[i] = metav1.TableColumnDefinition{Name: c.name, Type: "string"}
			if c.name == "Name" {
				definitions[i].Format = "name"
			}
			if c.wide {
				definitions[i].Priority = 1
			}
			for j, obj := range objects {
				rows[j] = append(rows[j], c.cell(obj.(T)))
			}
		}
		return definitions, rows, nil
	}
}

// Since formats the time since t as kubectl does.
func Since(t time.Time) string {
	if t.IsZero() {
		return "<unknown>"
	}
	return duration.HumanDuration(time.Since(t))
}

// OrNone joins values with commas, or returns "<none>" if there are none.
func OrNone(values ...string) string {
	if joined := strings.Join(values, ","); joined != "" {
		return joined
	}
	return "<none>"
}
