package registry

import (
	"cmp"
	"context"
	"iter"
	"strconv"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// Event is one event of a watch.
type Event struct {
	Type watch.EventType
	// Object returns the event's object. A reader need not call it if Encodings already has what it would make of it.
	Object func() (runtime.Object, error)
	// Encodings, unless it is nil, is shared by all the watches that report the same change.
	Encodings *sync.Map
}

func eventOf(kind watch.EventType, obj runtime.Object) Event {
	return Event{Type: kind, Object: func() (runtime.Object, error) { return obj, nil }}
}

// Watch streams the events of a collection, in batches of those that are ready together.
// The stream ends when ctx does, when the resource's CRD changes or is
// deleted, or with an Expired error if the reader falls too far behind. A bookmark comes every bookmarkPeriod, if the
// options allow it.
func (r *Registry) Watch(ctx context.Context, t Target, options metav1.ListOptions, bookmarkPeriod time.Duration) (iter.Seq[[]Event], error) {
	f, err := newFilter(t, options)
	if err != nil {
		return nil, err
	}
	version, err := r.parseVersion(options.ResourceVersion)
	if err != nil {
		return nil, err
	}
	var initial []Event
	if ptr.Deref(options.SendInitialEvents, version == 0) {
		var objects []store.Object
		objects, version = r.store.List(t.Resource.Storage, t.Namespace)
		for _, stored := range objects {
			if obj, err := f.visible(stored); err != nil {
				return nil, err
			} else if obj != nil {
				initial = append(initial, eventOf(watch.Added, obj))
			}
		}
		if options.SendInitialEvents != nil && options.AllowWatchBookmarks {
			initial = append(initial, f.bookmark(version, map[string]string{metav1.InitialEventsAnnotationKey: "true"}))
		}
	} else if version == 0 {
		version = r.store.Version()
	}

	return func(yield func([]Event) bool) {
		if len(initial) > 0 && !yield(initial) {
			return
		}
		initial = nil
		var bookmarks <-chan time.Time
		if options.AllowWatchBookmarks {
			ticker := time.NewTicker(bookmarkPeriod)
			defer ticker.Stop()
			bookmarks = ticker.C
		}
		r.follow(ctx, f, version, bookmarks, yield)
	}, nil
}

func (r *Registry) follow(ctx context.Context, f filter, version uint64, bookmarks <-chan time.Time, yield func([]Event) bool) {
	retired := r.catalog.Retired(f.target.Resource)
	var bookmarkDue, last bool
	for {
		tail, err := r.store.Since(f.target.Resource.Storage, version)
		var batch []Event
		for i := 0; i < len(tail.Changes) && err == nil; i++ {
			batch, err = f.appendEvent(batch, tail.Changes[i])
		}
		if version = tail.Version; err != nil {
			batch, last = append(batch, eventOf(watch.Error, Status(err))), true
		} else if bookmarkDue {
			batch = append(batch, f.bookmark(version, nil))
		}
		if len(batch) > 0 && !yield(batch) || last {
			return
		}
		bookmarkDue = false
		select {
		case <-tail.More:
		case <-bookmarks:
			bookmarkDue = true
		case <-retired:
			last = true
		case <-ctx.Done():
			return
		}
	}
}

// appendEvent adds the event for a change, if the watcher should see it. An object that starts or stops matching the
// filter is reported as added or deleted.
func (f filter) appendEvent(batch []Event, change store.Change) ([]Event, error) {
	before, err := f.matches(change.Old)
	after, failed := f.matches(change.New)
	if err := cmp.Or(err, failed); err != nil || !before && !after {
		return batch, err
	}
	event := Event{Type: watch.Modified, Encodings: change.Encodings, Object: func() (runtime.Object, error) { return f.target.Resource.FromStorage(change.New) }}
	if !before {
		event.Type = watch.Added
	} else if !after {
		event.Type, event.Object = watch.Deleted, func() (runtime.Object, error) {
			gone := store.Copy(change.Old)
			gone.SetResourceVersion(strconv.FormatUint(change.Version, 10))
			return f.target.Resource.FromStorage(gone)
		}
	}
	return append(batch, event), nil
}

func (f filter) bookmark(version uint64, annotations map[string]string) Event {
	obj := f.target.Resource.New()
	obj.SetResourceVersion(strconv.FormatUint(version, 10))
	obj.SetAnnotations(annotations)
	return eventOf(watch.Bookmark, obj)
}
