// Package custom validates CustomResourceDefinitions and turns them into served resources. Schemas, pruning, defaults
// and CEL are all handled by apiextensions-apiserver's own code.
package custom

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource/tableconvertor"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/openapi"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/webhook"
)

// Resources returns the served versions of a CRD that has passed validation. client reaches its conversion webhook.
func Resources(d crd, client webhook.Client) []*kinds.Resource {
	key := kinds.Digest(d)
	if resources, ok := compiledDefinitions.Get(key); ok {
		return resources.([]*kinds.Resource)
	}
	storageVersion, err := apihelpers.GetCRDStorageVersion(d)
	utilruntime.Must(err)
	schemas := map[string]*customSchema{}
	for _, v := range d.Spec.Versions {
		schemas[v.Name] = newCustomSchema(d, v)
	}
	types := sync.OnceValues(func() (managedfields.TypeConverter, error) {
		all := openapi.Schemas{}
		for _, s := range schemas {
			all.AddCustom(s.kind, s.structural)
		}
		return managedfields.NewTypeConverter(all, false)
	})

	byWebhook := d.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter
	var served []*kinds.Resource
	all := make([]*kinds.Resource, len(d.Spec.Versions))
	for i, v := range d.Spec.Versions {
		r := newCustom(d, v, schemas[v.Name])
		r.Versions, r.FromStorage = all, converter(d, schemas[v.Name], client)
		if v.Name != storageVersion {
			r.ToStorage, r.NeedsWebhook = converter(d, schemas[storageVersion], client), byWebhook
		}
		r.FieldManager = func(subresource string) (*managedfields.FieldManager, error) {
			converter, err := types()
			if err != nil {
				return nil, err
			}
			return kinds.FieldManagers(r, converter)(subresource)
		}
		if all[i] = r; v.Served {
			served = append(served, r)
		}
	}
	if !byWebhook { // The client belongs to one simulator.
		compiledDefinitions.Add(key, served)
	}
	return served
}

func newCustom(d crd, v apiextensionsv1.CustomResourceDefinitionVersion, s *customSchema) *kinds.Resource {
	names := d.Spec.Names
	r := &kinds.Resource{
		GroupVersionResource: s.kind.GroupVersion().WithResource(names.Plural),
		Kind:                 names.Kind,
		ListKind:             names.ListKind,
		Singular:             names.Singular,
		ShortNames:           names.ShortNames,
		Categories:           names.Categories,
		Namespaced:           d.Spec.Scope == apiextensionsv1.NamespaceScoped,
		Custom:               true,
		Storage:              schema.GroupResource{Group: d.Spec.Group, Resource: names.Plural},
		ToStorage:            kinds.Unchanged,
		New: func() store.Object {
			obj := &unstructured.Unstructured{}
			obj.SetGroupVersionKind(s.kind)
			return obj
		},
		NewList: func() runtime.Object {
			list := &unstructured.UnstructuredList{}
			list.SetGroupVersionKind(s.kind.GroupVersion().WithKind(names.ListKind))
			return list
		},
		Normalize: s.normalize,
		Strategy:  s.strategy,
		Fields:    selectableFields(v.SelectableFields),
		Table:     customTable(v.AdditionalPrinterColumns),
		Describe:  func(all openapi.Schemas) string { return all.AddCustom(s.kind, s.structural) },
	}
	if v.Subresources != nil && v.Subresources.Status != nil {
		r.Subresources = []string{"status"}
	}
	if v.Subresources != nil && v.Subresources.Scale != nil {
		scale := v.Subresources.Scale
		r.Scale = &kinds.ScalePaths{Spec: splitPath(scale.SpecReplicasPath), Status: splitPath(scale.StatusReplicasPath)}
		if scale.LabelSelectorPath != nil {
			r.Scale.Selector = splitPath(*scale.LabelSelectorPath)
		}
	}
	return r
}

func splitPath(path string) []string { return strings.Split(strings.TrimPrefix(path, "."), ".") }

func selectableFields(selectable []apiextensionsv1.SelectableField) func(store.Object) fields.Set {
	return func(obj store.Object) fields.Set {
		set := fields.Set{}
		for _, f := range selectable {
			name := strings.TrimPrefix(f.JSONPath, ".")
			set[name] = ""
			if value, _, _ := unstructured.NestedFieldNoCopy(obj.(*unstructured.Unstructured).Object, splitPath(name)...); value != nil {
				set[name] = fmt.Sprint(value)
			}
		}
		return set
	}
}

func customTable(columns []apiextensionsv1.CustomResourceColumnDefinition) func([]store.Object) ([]metav1.TableColumnDefinition, [][]any, error) {
	if len(columns) == 0 {
		return rules.Printer[store.Object](nil)
	}
	return func(objects []store.Object) ([]metav1.TableColumnDefinition, [][]any, error) {
		// A convertor keeps state between rows, so requests cannot share one.
		convertor, err := tableconvertor.New(columns)
		if err != nil {
			return nil, nil, err
		}
		list := &unstructured.UnstructuredList{}
		for _, obj := range objects {
			list.Items = append(list.Items, *obj.(*unstructured.Unstructured))
		}
		converted, err := convertor.ConvertToTable(context.Background(), list, nil)
		if err != nil {
			return nil, nil, err
		}
		rows := make([][]any, len(converted.Rows))
		for i, row := range converted.Rows {
			rows[i] = row.Cells
		}
		return converted.ColumnDefinitions, rows, nil
	}
}
