package kinds

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/holdfast-etcd/holdfast/sim/internal/store"
)

// column is one column of kubectl get.
type column[T store.Object] struct {
	name string
	wide bool
	cell func(T) string
}

func col[T store.Object](name string, cell func(T) string) column[T] {
	return column[T]{name: name, cell: cell}
}

func wide[T store.Object](name string, cell func(T) string) column[T] {
	return column[T]{name: name, wide: true, cell: cell}
}

func nameColumn[T store.Object]() column[T] {
	return col("Name", func(obj T) string { return obj.GetName() })
}

func ageColumn[T store.Object]() column[T] {
	return col("Age", func(obj T) string { return since(obj.GetCreationTimestamp().Time) })
}

// table returns a value for Resource.Table. Columns that do not place the
// name themselves get it in front.
func table[T store.Object](columns []column[T]) func([]store.Object) ([]metav1.TableColumnDefinition, [][]any, error) {
	if columns == nil {
		columns = []column[T]{ageColumn[T]()}
	}
	if !slices.ContainsFunc(columns, func(c column[T]) bool { return c.name == "Name" }) {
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

func since(t time.Time) string {
	if t.IsZero() {
		return "<unknown>"
	}
	return duration.HumanDuration(time.Since(t))
}

func orNone(values ...string) string {
	if joined := strings.Join(values, ","); joined != "" {
		return joined
	}
	return "<none>"
}
