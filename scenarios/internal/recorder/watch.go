package recorder

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// longestOutage is how long a watch may be down before the history counts as incomplete. A resumed watch misses no
// change, but the times at which the changes happened are lost.
const longestOutage = 2 * time.Second

// stream is the watch of one kind of API object in one namespace.
type stream struct {
	empty     client.ObjectList
	namespace string
	stop      func()
	// version is the resource version from which the next watch resumes.
	version string
	// lastUp is when the stream was last known to be up to date: the end of its last watch, or its last list.
	lastUp time.Time
	// known has the objects that exist. It is guarded by the recorder's lock.
	known map[types.UID]client.Object
}

func (s *stream) String() string {
	return strings.TrimSuffix(reflect.TypeOf(s.empty).Elem().Name(), "List") + " objects"
}

// Watch records every state of the objects of some kinds, given as empty lists. An empty namespace is for kinds that
// have none.
func (r *Recorder) Watch(namespace string, kinds ...client.ObjectList) error {
	for _, kind := range kinds {
		s := &stream{empty: kind, namespace: namespace, known: map[types.UID]client.Object{}}
		if err := r.start(s); err != nil {
			return err
		}
		r.mu.Lock()
		r.streams = append(r.streams, s)
		r.mu.Unlock()
	}
	return nil
}

// Suspend stops watching a kind whose CRD has been deleted, and which therefore has no objects to miss. Call resume once
// the kind is served again, before any object of it is created.
func (r *Recorder) Suspend(kind client.ObjectList) (resume func() error) {
	r.mu.Lock()
	streams := slices.DeleteFunc(slices.Clone(r.streams), func(s *stream) bool { return reflect.TypeOf(s.empty) != reflect.TypeOf(kind) })
	r.mu.Unlock()
	for _, s := range streams {
		s.stop()
	}
	return func() (err error) {
		for _, s := range streams {
			err = errors.Join(err, r.start(s))
		}
		return err
	}
}

func (r *Recorder) start(s *stream) error {
	ctx, cancel := context.WithCancel(r.ctx)
	ended := make(chan struct{})
	if err := r.relist(ctx, s); err != nil {
		cancel()
		return fmt.Errorf("listing the %s: %w", s, err)
	}
	s.stop = func() {
		cancel()
		<-ended
	}
	r.running.Go(func() {
		defer close(ended)
		r.follow(ctx, s)
	})
	return nil
}

// list lists a stream's objects. For a kind that the API does not serve, it returns no objects, no version and no error.
func (r *Recorder) list(ctx context.Context, s *stream) (objects map[types.UID]client.Object, version string, err error) {
	list, objects := s.empty.DeepCopyObject().(client.ObjectList), map[types.UID]client.Object{}
	if err := r.kube.List(ctx, list, client.InNamespace(s.namespace)); err != nil {
		return objects, "", client.IgnoreNotFound(err)
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		objects[item.(client.Object).GetUID()] = item.(client.Object)
		return nil
	})
	return objects, list.GetResourceVersion(), err
}

// relist lists a stream's objects, and records each difference from the known ones as a change.
func (r *Recorder) relist(ctx context.Context, s *stream) error {
	objects, version, err := r.list(ctx, s)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for uid, o := range s.known {
		if objects[uid] == nil {
			r.add(s, o.DeepCopyObject().(client.Object), true)
		}
	}
	for uid, o := range objects {
		if s.known[uid] == nil || s.known[uid].GetResourceVersion() != o.GetResourceVersion() {
			r.add(s, o, false)
		}
	}
	if version != "" {
		s.version = version
	}
	return nil
}

// follow records the changes of one watch until the context ends. An expired watch cannot be resumed, so it then marks
// the history as incomplete and lists the objects again.
func (r *Recorder) follow(ctx context.Context, s *stream) {
	s.lastUp = time.Now()
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		err := r.receive(ctx, s)
		if expired(err) {
			r.noteGap("the watch of the %s expired", s)
		}
		if (expired(err) || apierrors.IsNotFound(err) || s.version == "") && r.relist(ctx, s) == nil {
			s.lastUp = time.Now()
		}
	}, r.pace.Poll)
}

func expired(err error) bool { return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) }

// receive records the events of one RetryWatcher, which resumes a closed watch where it left off. It returns the error that
// made resuming impossible.
func (r *Recorder) receive(ctx context.Context, s *stream) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, s.version, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			events, err := r.open(ctx, s, options)
			// Stop on Expired or NotFound. RetryWatcher would retry for ever, although only a new list can help.
			if expired(err) || apierrors.IsNotFound(err) {
				cancel(err)
			}
			return events, err
		},
	})
	if err != nil {
		return err
	}
	for event := range watcher.ResultChan() {
		o, ok := event.Object.(client.Object)
		if !ok || event.Type == watch.Error {
			cancel(apierrors.FromObject(event.Object))
			continue
		}
		s.version = o.GetResourceVersion()
		r.mu.Lock()
		r.add(s, o, event.Type == watch.Deleted)
		r.mu.Unlock()
	}
	return context.Cause(ctx)
}

// open starts one watch request, and marks the history as incomplete if the watch has been down for too long.
func (r *Recorder) open(ctx context.Context, s *stream, options metav1.ListOptions) (watch.Interface, error) {
	events, err := r.kube.Watch(ctx, s.empty.DeepCopyObject().(client.ObjectList), &client.ListOptions{Namespace: s.namespace, Raw: &options})
	if err != nil {
		return nil, err
	}
	if time.Since(s.lastUp) > longestOutage {
		r.noteGap("the watch of the %s was down for more than %s", s, longestOutage)
	}
	return timedWatch{events, &s.lastUp}, nil
}

// timedWatch notes when a watch ends, which RetryWatcher does not tell its caller.
type timedWatch struct {
	watch.Interface
	ended *time.Time
}

func (w timedWatch) Stop() {
	*w.ended = time.Now()
	w.Interface.Stop()
}

func (r *Recorder) noteGap(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.gap(fmt.Sprintf(format, args...))
}

// Sync waits until the watches have delivered everything that has happened so far, and returns the history up to that
// point. If they do not catch up, it notes that in the history's Gaps.
func (r *Recorder) Sync() History {
	r.mu.Lock()
	streams := slices.Clone(r.streams)
	r.mu.Unlock()
	var first string
	for _, s := range streams {
		objects, version, err := r.list(r.ctx, s)
		if first == "" {
			first = version
		}
		if err == nil {
			err = wait.PollUntilContextTimeout(r.ctx, r.pace.Poll/4, r.pace.Timeout, true, func(context.Context) (bool, error) {
				return r.hasReceived(s, objects, version), nil
			})
		}
		if err != nil {
			r.noteGap("the record of the %s could not be brought up to date: %v", s, err)
		}
	}
	// Drop the changes after the first list's resource version, since beyond it one kind's watch may be ahead of
	// another's.
	h := r.History()
	h.Changes = h.Changes.Where(func(c Change) bool { return compareVersions(c.Object.GetResourceVersion(), first) <= 0 })
	return h
}

// hasReceived reports whether the watch has caught up with a list that was taken at the given version.
func (r *Recorder) hasReceived(s *stream, listed map[types.UID]client.Object, version string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for uid, o := range s.known {
		if listed[uid] == nil && compareVersions(o.GetResourceVersion(), version) <= 0 {
			return false
		}
	}
	for uid, o := range listed {
		if known := s.known[uid]; known != nil && compareVersions(known.GetResourceVersion(), o.GetResourceVersion()) >= 0 {
			continue
		}
		if !slices.ContainsFunc(r.changes, func(c Change) bool { return c.Gone && c.Object.GetUID() == uid }) {
			return false
		}
	}
	return true
}
