package apiserver

import (
	"bytes"
	"cmp"
	"encoding/json"
	"mime"
	"net/http"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apiserver/pkg/endpoints/handlers/negotiation"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

var protobufCodec = sync.OnceValue(func() *protobuf.Serializer { return protobuf.NewSerializer(kinds.Scheme(), kinds.Scheme()) })

// format is the response format that a client asked for.
type format struct {
	mediaType string
	view      view
	// wholeRows puts whole objects in a table's rows, as kubectl needs to sort them.
	wholeRows bool
}

type view int

const (
	asIs view = iota
	asTable
	asMetadata
)

// negotiate picks the first format in the request's Accept header that the resource supports.
func negotiate(r *http.Request, resource *kinds.Resource) (format, error) {
	for clause := range strings.SplitSeq(cmp.Or(r.Header.Get("Accept"), "*/*"), ",") {
		mediaType, parameters, err := mime.ParseMediaType(clause)
		v, known := map[string]view{"": asIs, "Table": asTable, "PartialObjectMetadata": asMetadata, "PartialObjectMetadataList": asMetadata}[parameters["as"]]
		if err != nil || !known || v != asIs && parameters["v"] != "v1" {
			continue
		}
		f := format{mediaType: mediaType, view: v, wholeRows: v == asTable && r.URL.Query().Get("includeObject") == string(metav1.IncludeObject)}
		switch mediaType {
		case "*/*", "application/*":
			f.mediaType = runtime.ContentTypeJSON
			return f, nil
		case runtime.ContentTypeJSON, runtime.ContentTypeYAML:
			return f, nil
		case runtime.ContentTypeProtobuf:
			if v == asMetadata || v == asIs && !resource.Custom {
				return f, nil
			}
		}
	}
	return format{}, negotiation.NewNotAcceptableError([]string{runtime.ContentTypeJSON, runtime.ContentTypeYAML})
}

// encode returns an object or a list in the format.
func (f format) encode(resource *kinds.Resource, obj runtime.Object) ([]byte, error) {
	obj, err := f.present(resource, obj)
	if err != nil {
		return nil, err
	}
	switch f.mediaType {
	case runtime.ContentTypeProtobuf:
		var buffer bytes.Buffer
		err := protobufCodec().Encode(obj, &buffer)
		return buffer.Bytes(), err
	case runtime.ContentTypeYAML:
		return yaml.Marshal(obj)
	default:
		return json.Marshal(obj)
	}
}

func (f format) present(resource *kinds.Resource, obj runtime.Object) (runtime.Object, error) {
	if status, ok := obj.(*metav1.Status); ok {
		status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
		return status, nil
	}
	kind := obj.GetObjectKind().GroupVersionKind().Kind
	switch {
	case f.view == asMetadata && kind != resource.ListKind:
		return metadataOf(obj.(store.Object)), nil
	case f.view == asTable && kind == resource.Kind:
		one := obj.(store.Object)
		return f.table(resource, []store.Object{one}, metav1.ListMeta{ResourceVersion: one.GetResourceVersion()})
	case f.view == asIs || kind != resource.ListKind:
		return obj, nil
	}
	var items []store.Object
	if err := meta.EachListItem(obj, func(item runtime.Object) error {
		item.GetObjectKind().SetGroupVersionKind(resource.GroupVersionKind())
		items = append(items, item.(store.Object))
		return nil
	}); err != nil {
		return nil, err
	}
	header := obj.(metav1.ListInterface)
	listMeta := metav1.ListMeta{ResourceVersion: header.GetResourceVersion(), Continue: header.GetContinue(), RemainingItemCount: header.GetRemainingItemCount()}
	if f.view == asTable {
		return f.table(resource, items, listMeta)
	}
	list := &metav1.PartialObjectMetadataList{TypeMeta: metaKind("PartialObjectMetadataList"), ListMeta: listMeta}
	for _, item := range items {
		list.Items = append(list.Items, *metadataOf(item))
	}
	return list, nil
}

func metaKind(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: metav1.SchemeGroupVersion.String(), Kind: kind}
}

func metadataOf(obj store.Object) *metav1.PartialObjectMetadata {
	partial := meta.AsPartialObjectMetadata(obj)
	partial.TypeMeta = metaKind("PartialObjectMetadata")
	return partial
}

func (f format) table(resource *kinds.Resource, objects []store.Object, listMeta metav1.ListMeta) (runtime.Object, error) {
	columns, cells, err := resource.Table(objects)
	if err != nil {
		return nil, err
	}
	table := &metav1.Table{TypeMeta: metaKind("Table"), ListMeta: listMeta, ColumnDefinitions: columns, Rows: make([]metav1.TableRow, len(objects))}
	for i, obj := range objects {
		if !f.wholeRows {
			obj = metadataOf(obj)
		}
		table.Rows[i] = metav1.TableRow{Cells: cells[i], Object: runtime.RawExtension{Object: obj}}
	}
	return table, nil
}
