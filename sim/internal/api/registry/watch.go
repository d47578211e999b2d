package registry

import (
	"context"
	"iter"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// Watch streams the watch events of a collection. The stream ends when ctx does, when the resource's CRD changes or is
// deleted, or with an Expired error if the reader falls too far behind. A bookmark comes every bookmarkPeriod, if the
// options allow it.
func (r *Registry) Watch(ctx context.Context, t Target, options metav1.ListOptions, bookmarkPeriod time.Duration) (iter.Seq[watch.Event], error) {
	f, err := newFilter(t, options)
	if err != nil {
		return nil, err
	}
	version, err := r.parseVersion(options.ResourceVersion)
	if err != nil {
		return nil, err
	}
	var initial []watch.Event
	if ptr.Deref(options.SendInitialEvents, version == 0) {
		var objects []store.Object
		objects, version = r.store.List(t.Resource.Storage, t.Namespace)
		for _, stored := range objects {
			if obj := f.visible(stored); obj != nil {
				initial = append(initial, watch.Event{Type: watch.Added, Object: obj})
			}
		}
		if options.SendInitialEvents != nil && options.AllowWatchBookmarks {
			initial = append(initial, f.bookmark(version, map[string]string{metav1.InitialEventsAnnotationKey: "true"}))
		}
	} else if version == 0 {
		version = r.store.Version()
	}

	return func(yield func(watch.Event) bool) {
		for _, event := range initial {
			if !yield(event) {
				return
			}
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

func (r *Registry) follow(ctx context.Context, f filter, version uint64, bookmarks <-chan time.Time, yield func(watch.Event) bool) {
	retired := r.catalog.Retired(f.target.Resource)
	var bookmarkDue, last bool
	for {
		tail, err := r.store.Since(f.target.Resource.Storage, version)
		if err != nil {
			yield(watch.Event{Type: watch.Error, Object: Status(err)})
			return
		}
		for _, change := range tail.Changes {
			if event, ok := f.event(change); ok && !yield(event) {
				return
			}
		}
		version = tail.Version
		if last || bookmarkDue && !yield(f.bookmark(version, nil)) {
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

// event returns the watch event for a change, and false if the watcher should not see the change. An object that starts
// or stops matching the filter is reported as added or deleted.
func (f filter) event(change store.Change) (watch.Event, bool) {
	before, after := f.visible(change.Old), f.visible(change.New)
	switch {
	case before == nil && after == nil:
		return watch.Event{}, false
	case before == nil:
		return watch.Event{Type: watch.Added, Object: after}, true
	case after == nil:
		gone := store.Copy(before)
		gone.SetResourceVersion(strconv.FormatUint(change.Version, 10))
		return watch.Event{Type: watch.Deleted, Object: gone}, true
	}
	return watch.Event{Type: watch.Modified, Object: after}, true
}

func (f filter) bookmark(version uint64, annotations map[string]string) watch.Event {
	obj := f.target.Resource.New()
	obj.SetResourceVersion(strconv.FormatUint(version, 10))
	obj.SetAnnotations(annotations)
	return watch.Event{Type: watch.Bookmark, Object: obj}
}
