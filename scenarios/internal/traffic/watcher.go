package traffic

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
)

// longestWatch bounds how long a watcher stays with one member, so that it resumes often.
const longestWatch = 2 * time.Second

// watcher lists all keys once, and then watches them as a Kubernetes API server does: it resumes at any member from
// the revision after its last event, and lists again only when etcd says that this revision is compacted.
type watcher struct {
	members *Members
	// next is the revision to resume from, or zero if a list is due. Only one goroutine at a time uses it.
	next int64

	mu       sync.Mutex
	received []Response
}

func (w *watcher) run(ctx context.Context, pods func() []string, at int) {
	for ; awaitTick(ctx); at++ {
		known := pods()
		trying, cancel := context.WithTimeout(ctx, callInterval+rand.N(longestWatch))
		// After any error, the watcher goes on at the next member.
		_ = w.members.Call(trying, known[at%len(known)], func(ctx context.Context, etcd Member) error {
			if w.next == 0 {
				if _, err := w.list(ctx, etcd); err != nil {
					return err
				}
			}
			return w.follow(ctx, etcd, func() bool { return false })
		})
		cancel()
	}
}

// catchUp follows one member up to its present revision, and then records its keys for comparison.
func (w *watcher) catchUp(ctx context.Context, pod string) error {
	return w.members.Call(ctx, pod, func(ctx context.Context, etcd Member) error {
		for {
			now, err := w.list(ctx, etcd)
			if err != nil {
				return err
			}
			if now.Revision < w.next {
				now.Kind = Compared
				w.note(now)
				return nil
			}
			if err := w.follow(ctx, etcd, func() bool { return w.next > now.Revision }); err != nil {
				return err
			}
		}
	})
}

// list reads all keys. If a list is due, the watcher starts over from it.
func (w *watcher) list(ctx context.Context, etcd Member) (Response, error) {
	response, err := etcd.Range(ctx, &pb.RangeRequest{Key: everyKey, RangeEnd: everyKey, KeysOnly: true})
	if err != nil {
		return Response{}, err
	}
	r := Response{Kind: Listed, At: time.Now(), ClusterID: fmt.Sprintf("%x", response.Header.ClusterId), Revision: response.Header.Revision}
	for _, kv := range response.Kvs {
		r.Events = append(r.Events, Event{Key: string(kv.Key), Revision: kv.ModRevision})
	}
	if w.next == 0 {
		w.note(r)
		w.next = r.Revision + 1
	}
	return r, nil
}

// follow records events until done is true, the watch fails, or a list is due.
func (w *watcher) follow(ctx context.Context, etcd Member, done func() bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := etcd.Watch(ctx)
	if err != nil {
		return err
	}
	request := &pb.WatchCreateRequest{Key: everyKey, RangeEnd: everyKey, StartRevision: w.next}
	if err := stream.Send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: request}}); err != nil {
		return err
	}
	for !done() {
		response, err := stream.Recv()
		switch {
		case err != nil:
			return err
		case response.CompactRevision != 0:
			w.next = 0
			return nil
		case response.Canceled:
			return errors.New("etcd has canceled the watch: " + response.CancelReason)
		case len(response.Events) == 0:
			continue
		}
		r := Response{Kind: Watched, At: time.Now(), ClusterID: fmt.Sprintf("%x", response.Header.ClusterId)}
		for _, e := range response.Events {
			r.Events = append(r.Events, Event{Key: string(e.Kv.Key), Revision: e.Kv.ModRevision, Deleted: e.Type == mvccpb.DELETE})
			r.Revision, w.next = e.Kv.ModRevision, e.Kv.ModRevision+1
		}
		w.note(r)
	}
	return nil
}

func (w *watcher) note(r Response) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.received = append(w.received, r)
}

func (w *watcher) history() Watch {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.received)
}
