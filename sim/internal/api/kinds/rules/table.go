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

func Col[T store.Object](name string, cell func(T) string) Column[T] {
	return Column[T]{name: name, cell: cell}
}

func Wide[T store.Object](name string, cell func(T) string) Column[T] {
	return Column[T]{name: name, wide: true, cell: cell}
}

func nameColumn[T store.Object]() Column[T] {
	return Col("Name", func(obj T) string { return obj.GetName() })
}

func Age[T store.Object]() Column[T] {
	return Col("Age", func(obj T) string { return Since(obj.GetCreationTimestamp().Time) })
}

// Printer returns a value for Resource.Table. Columns that do not place the
// name themselves get it in front.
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

func Since(t time.Time) string {
	if t.IsZero() {
		return "<unknown>"
	}
	return duration.HumanDuration(time.Since(t))
}

func OrNone(values ...string) string {
	if joined := strings.Join(values, ","); joined != "" {
		return joined
	}
	return "<none>"
}
