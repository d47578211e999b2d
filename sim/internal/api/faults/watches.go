package faults

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
)

// delayPoll is how often a delayed watch checks whether the fault has been undone.
const delayPoll = 20 * time.Millisecond

// watches is the state of one user's watches.
type watches struct {
	mu   sync.Mutex
	open map[*stream]bool
	// expired counts, for each URL path, the next watches that cannot resume from a resource version.
	expired map[string]int
	// frozen holds, for each resource given to FreezeWatches, the encoded events that a new watch receives. It receives
	// no others.
	frozen map[schema.GroupResource][]byte
}

func (u *User) serveWatch(w http.ResponseWriter, r *http.Request, info Request, next http.Handler) error {
	streamsList := r.URL.Query().Get("sendInitialEvents") == "true"
	if _, stale := u.views.staleVersion(info.groupResource()); stale && streamsList {
		return errNoStreamingList
	}
	if u.watches.takeExpiry(r.URL.Path) && !streamsList {
		return errExpired
	}
	ctx, drop := context.WithCancel(r.Context())
	defer drop()
	s := &stream{ResponseWriter: w, user: u, path: r.URL.Path, ctx: ctx, drop: drop}
	s.Watch = Watch{Resource: info.groupResource(), Pod: info.Author.Pod, Opened: time.Now()}
	defer u.watches.add(s)()
	next.ServeHTTP(s, r.WithContext(ctx))
	return nil
}

// takeExpiry reports whether a watch of a URL path was dropped with expired set, and counts it as told.
func (ws *watches) takeExpiry(path string) bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.expired[path] == 0 {
		return false
	}
	ws.expired[path]--
	return true
}

func (ws *watches) add(s *stream) (remove func()) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.open == nil {
		ws.open, ws.expired = map[*stream]bool{}, map[string]int{}
	}
	ws.open[s] = true
	return func() {
		ws.mu.Lock()
		defer ws.mu.Unlock()
		delete(ws.open, s)
	}
}

// DropWatches ends the user's open watches, and with them any events that DelayWatches has kept back.
func (u *User) DropWatches(expired bool) {
	u.watches.drop(expired, func(Watch) bool { return true })
}

func (ws *watches) drop(expired bool, selected func(Watch) bool) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for s := range ws.open {
		if !selected(s.Watch) {
			continue
		}
		if delete(ws.open, s); expired {
			ws.expired[s.path]++
		}
		s.drop()
	}
}

// Watch is an open watch. It has the fields of sim.Watch, which describes them.
type Watch struct {
	Resource schema.GroupResource
	Pod      string
	Opened   time.Time
}

// Watches lists the user's open watches, in no order.
func (u *User) Watches() (all []Watch) {
	u.watches.mu.Lock()
	defer u.watches.mu.Unlock()
	for s := range u.watches.open {
		all = append(all, s.Watch)
	}
	return all
}

// stream is the response to one watch, which can be delayed or dropped.
type stream struct {
	http.ResponseWriter
	Watch
	user *User
	path string
	// ctx ends when the watch is dropped.
	ctx  context.Context
	drop func()
	// refused is set if the response is an error, which is never delayed.
	refused bool
}

// Unwrap lets an http.ResponseController flush the response.
func (s *stream) Unwrap() http.ResponseWriter { return s.ResponseWriter }

func (s *stream) WriteHeader(code int) {
	s.refused = code != http.StatusOK
	s.ResponseWriter.WriteHeader(code)
}

func (s *stream) held() bool { return s.user.has(DelayWatches) || s.user.views.holds(s.Resource) }

// Write waits for as long as the watch is delayed or held, and fails once it has been dropped.
func (s *stream) Write(p []byte) (int, error) {
	if !s.refused {
		if s.held() {
			_ = wait.PollUntilContextCancel(s.ctx, delayPoll, false, func(context.Context) (bool, error) { return !s.held(), nil })
		}
		if err := s.ctx.Err(); err != nil {
			return 0, err
		}
	}
	return s.ResponseWriter.Write(p)
}

// FreezeWatches makes each new watch of a resource deliver only the given JSON object, as its initial list.
func (u *User) FreezeWatches(resource schema.GroupVersionResource, kind string, object []byte) (undo func()) {
	ws := &u.watches
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.frozen == nil {
		ws.frozen = map[schema.GroupResource][]byte{}
	}
	ws.frozen[resource.GroupResource()] = fmt.Appendf(nil, `{"type":"ADDED","object":%s}
{"type":"BOOKMARK","object":{"apiVersion":%q,"kind":%q,"metadata":{"resourceVersion":"1","annotations":{%q:"true"}}}}
`, object, resource.GroupVersion(), kind, metav1.InitialEventsAnnotationKey)
	return func() {
		ws.mu.Lock()
		defer ws.mu.Unlock()
		delete(ws.frozen, resource.GroupResource())
	}
}

// frozenEvents returns the events to send if the request watches a resource that was given to FreezeWatches, and nil
// otherwise.
func (ws *watches) frozenEvents(info Request) []byte {
	if info.Verb != "watch" {
		return nil
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return ws.frozen[info.groupResource()]
}

// serveFrozenWatch sends the events, and then keeps the watch open and silent until the client leaves.
func serveFrozenWatch(w http.ResponseWriter, r *http.Request, events []byte) {
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	if _, err := w.Write(events); err == nil && http.NewResponseController(w).Flush() == nil {
		<-r.Context().Done()
	}
}
