package registry

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// filter selects the objects that a list or watch request asks for.
type filter struct {
	target Target
	labels labels.Selector
	fields fields.Selector
}

func newFilter(t Target, options metav1.ListOptions) (filter, error) {
	f := filter{target: t}
	var err error
	if f.labels, err = labels.Parse(options.LabelSelector); err != nil {
		return f, apierrors.NewBadRequest(err.Error())
	}
	if f.fields, err = fields.ParseSelector(options.FieldSelector); err != nil {
		return f, apierrors.NewBadRequest(err.Error())
	}
	known := f.fieldsOf(t.Resource.New())
	for _, requirement := range f.fields.Requirements() {
		if !known.Has(requirement.Field) {
			return f, apierrors.NewBadRequest("field label not supported: " + requirement.Field)
		}
	}
	return f, nil
}

func (f filter) fieldsOf(obj store.Object) fields.Set {
	set := f.target.Resource.Fields(obj)
	if set == nil {
		set = fields.Set{}
	}
	set["metadata.name"], set["metadata.namespace"] = obj.GetName(), obj.GetNamespace()
	return set
}

// matches reports whether the filter selects a stored object, which may be nil.
func (f filter) matches(stored store.Object) (bool, error) {
	if stored == nil || f.target.Namespace != "" && stored.GetNamespace() != f.target.Namespace || !f.labels.Matches(labels.Set(stored.GetLabels())) {
		return false, nil
	}
	if f.fields.Empty() {
		return true, nil
	}
	if name, ok := f.fields.RequiresExactMatch("metadata.name"); ok && name != stored.GetName() {
		return false, nil
	}
	obj, err := f.target.Resource.FromStorage(stored)
	return err == nil && f.fields.Matches(f.fieldsOf(obj)), err
}

// visible returns a stored object as the client sees it, or nil if the filter leaves it out.
func (f filter) visible(stored store.Object) (store.Object, error) {
	if ok, err := f.matches(stored); !ok {
		return nil, err
	}
	return f.target.Resource.FromStorage(stored)
}

// position is the content of a continue token.
type position struct {
	Version uint64
	After   store.Key
}

// List returns one page of a collection. All pages of one list are read at the same resource version.
func (r *Registry) List(t Target, options metav1.ListOptions) (runtime.Object, error) {
	objects, listMeta, err := r.page(t, options)
	if err != nil {
		return nil, err
	}
	return newList(t.Resource, objects, listMeta)
}

func (r *Registry) page(t Target, options metav1.ListOptions) ([]store.Object, metav1.ListMeta, error) {
	f, err := newFilter(t, options)
	if err != nil {
		return nil, metav1.ListMeta{}, err
	}
	rest, version, err := r.snapshot(t, options, f)
	if err != nil {
		return nil, metav1.ListMeta{}, err
	}
	listMeta := metav1.ListMeta{ResourceVersion: strconv.FormatUint(version, 10)}
	var objects []store.Object
	for i, stored := range rest {
		if options.Limit > 0 && int64(len(objects)) == options.Limit {
			token, err := json.Marshal(position{Version: version, After: store.KeyOf(rest[i-1])})
			listMeta.Continue = base64.RawURLEncoding.EncodeToString(token)
			if f.labels.Empty() && f.fields.Empty() {
				listMeta.RemainingItemCount = new(int64(len(rest) - i))
			}
			return objects, listMeta, err
		}
		if obj, err := f.visible(stored); err != nil {
			return nil, listMeta, err
		} else if obj != nil {
			objects = append(objects, obj)
		}
	}
	return objects, listMeta, nil
}

// snapshot returns the stored objects that earlier pages have not covered. It may leave out those that f rejects.
func (r *Registry) snapshot(t Target, options metav1.ListOptions, f filter) ([]store.Object, uint64, error) {
	version, err := r.parseVersion(options.ResourceVersion)
	if err != nil {
		return nil, 0, err
	}
	from := position{Version: version}
	if options.Continue != "" {
		token, err := base64.RawURLEncoding.DecodeString(options.Continue)
		if err != nil || json.Unmarshal(token, &from) != nil {
			return nil, 0, apierrors.NewBadRequest("invalid continue token")
		}
	} else if options.ResourceVersionMatch != metav1.ResourceVersionMatchExact {
		// Whether a page has a continue token depends also on the objects that do not match.
		objects, version := r.store.ListWhere(t.Resource.Storage, t.Namespace, func(obj store.Object) bool {
			return options.Limit > 0 || f.labels.Matches(labels.Set(obj.GetLabels()))
		})
		return objects, version, nil
	}
	objects, err := r.store.ListAt(t.Resource.Storage, t.Namespace, from.Version)
	covered := func(obj store.Object) bool { return store.KeyOf(obj).Compare(from.After) <= 0 }
	return slices.DeleteFunc(objects, covered), from.Version, err
}

// parseVersion parses a resource version, and refuses one that the store has not reached. An empty one is 0.
func (r *Registry) parseVersion(text string) (uint64, error) {
	if text == "" {
		return 0, nil
	}
	version, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, apierrors.NewBadRequest(fmt.Sprintf("invalid resource version %q", text))
	}
	if current := r.store.Version(); version > current {
		future := apierrors.NewTimeoutError(fmt.Sprintf("Too large resource version: %d, current: %d", version, current), 0)
		future.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: metav1.CauseTypeResourceVersionTooLarge, Message: "Too large resource version"}}
		return 0, future
	}
	return version, nil
}

func newList(resource *kinds.Resource, objects []store.Object, listMeta metav1.ListMeta) (runtime.Object, error) {
	list := resource.NewList()
	items := make([]runtime.Object, len(objects))
	for i, obj := range objects {
		items[i] = obj
	}
	if err := meta.SetList(list, items); err != nil {
		return nil, err
	}
	header := list.(metav1.ListInterface)
	header.SetResourceVersion(listMeta.ResourceVersion)
	header.SetContinue(listMeta.Continue)
	header.SetRemainingItemCount(listMeta.RemainingItemCount)
	if resource.Custom {
		return list, nil
	}
	// A real API server omits apiVersion and kind from the items of a built-in list. The items are copies, so clearing
	// those fields does not touch the store.
	return list, meta.EachListItem(list, func(item runtime.Object) error {
		item.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
		return nil
	})
}
