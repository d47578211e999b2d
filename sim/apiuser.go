package sim

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/faults"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// APIUser injects faults into the requests of one user, and keeps a journal of that user's writes. The API server does
// both before it runs any reactor (see [Cluster.PrependReactor]), so the client needs no change and may be another
// process.
//
// Requests for Leases are never subject to faults, so that leader election goes on. Writes to Events are subject only
// to [FailRequests], and are not in the journal.
type APIUser struct{ user *faults.User }

// APIUser returns the handle with which to inject faults into a user's requests and read the journal of its writes.
// name is a user name as for [Cluster.PrependUserReactor]. The journal begins with the first call for that name.
func (c *Cluster) APIUser(name string) APIUser { return APIUser{c.server.Faults.Add(name)} }

// APIFault is a way in which the API server misbehaves towards one user, from [APIUser.Inject] until it is undone.
type APIFault int

// The first three faults apply to one request in three, chosen at random.
const (
	// FailRequests answers requests with 503 Service Unavailable, without serving them.
	FailRequests = APIFault(faults.FailRequests)
	// ConflictWrites answers updates, patches and deletions with 409 Conflict, without serving them.
	ConflictWrites = APIFault(faults.ConflictWrites)
	// LoseResponses serves writes, and then answers them with 504 Timeout.
	LoseResponses = APIFault(faults.LoseResponses)
	// DelayWatches keeps back the events of every watch, so that the user's caches go stale.
	DelayWatches = APIFault(faults.DelayWatches)
)

// Inject switches a fault on. It stays on until every injection of it has been undone.
func (u APIUser) Inject(fault APIFault) (undo func()) { return u.user.Inject(faults.Fault(fault)) }

// DropWatches ends the user's open watches. If expired is true, an attempt to resume one gets 410 Gone, so the client
// must list again.
func (u APIUser) DropWatches(expired bool) { u.user.DropWatches(expired) }

// FreezeWatches makes each of the user's new watches of a resource deliver only the given JSON object, as its initial
// list, and no later event. An informer that starts meanwhile has a cache that never catches up. Other requests are
// served as usual.
func (u APIUser) FreezeWatches(resource schema.GroupVersionResource, kind string, object []byte) (undo func()) {
	return u.user.FreezeWatches(resource, kind, object)
}

// RepeatDeletions replays the user's latest successful delete requests, as if an earlier process had sent them and the
// network had delayed them. It ignores the responses, and fails only if ctx ends.
func (u APIUser) RepeatDeletions(ctx context.Context) error { return u.user.RepeatDeletions(ctx) }

// Watch is a watch that a user has open.
type Watch struct {
	Resource schema.GroupResource
	// Pod is the name of the pod whose token opened it, if any.
	Pod    string
	Opened time.Time
}

// Watches lists the user's open watches, in no order, but for those of Leases.
func (u APIUser) Watches() (open []Watch) {
	for _, w := range u.user.Watches() {
		open = append(open, Watch(w))
	}
	return open
}

// HoldWatches keeps back the events of one resource from the user. expire ends its watches of that resource with 410
// Gone, so the client lists again, and never learns of the states in between.
func (u APIUser) HoldWatches(resource schema.GroupResource) (expire func()) {
	return u.user.HoldWatches(resource)
}

// ServeStale has the user meet an API server whose watch cache has stopped at a resource version, for the given
// resources or, with none, for all. A list that accepts any version, as an informer's first does, is served as of then,
// and watches deliver nothing until catchUp is called. Other reads and all writes meet the true state.
//
// Streaming lists are refused meanwhile, as Kubernetes 1.33 refuses them, since they are never stale. An informer then
// lists. The server remembers at least the last 500 changes of a resource, and answers 410 Gone beyond them.
func (u APIUser) ServeStale(version uint64, resources ...schema.GroupResource) (catchUp func()) {
	return u.user.ServeStale(version, resources)
}

// OnChange sets two hooks around each change that a request of the user makes. Unlike those of [APIUser.OnWrite], they
// see the object, and are not called for a write that changes nothing.
//
// before may block, which delays the write: if the object changes meanwhile, the request is judged again, and before
// may be called again. Its change has no Version yet. after is called once the request has been served. If it returns
// true, the client gets 504 Timeout in place of the response. The hooks must not be nil, and may run concurrently.
func (u APIUser) OnChange(before func(Change), after func(Change) (loseResponse bool)) {
	u.user.SetChangeHooks(func(c store.Change) { before(changeOf(c)) }, func(c store.Change) bool { return after(changeOf(c)) })
}

// Write is one request to change an object.
type Write struct {
	At time.Time
	// Verb is as in RBAC, and Resource is like "pods" or "pods/status". Name is empty if the URL has none, as for a
	// creation.
	Verb, Resource, Namespace, Name string
	// Number is this write's position, counting from 1, among the user's successful writes with the same verb and
	// resource.
	Number int
	// UserAgent is the request's User-Agent header, which can tell apart several processes of one user.
	UserAgent string
}

// Writes returns the user's successful writes, oldest first. At least the latest 10,000 are kept.
func (u APIUser) Writes() (journal []Write) {
	for _, w := range u.user.Journal.Writes() {
		journal = append(journal, Write(w))
	}
	return journal
}

// WriteAttempts counts the user's requests to write, whether or not they succeeded.
func (u APIUser) WriteAttempts() int64 { return u.user.Journal.Attempts() }

// OnWrite sets two hooks, with which a test can kill a client just before or just after a given write. The server calls
// before ahead of each write, with the Number that the write will have if it succeeds, and refuses the write if that
// returns an error. It calls after once a write has succeeded, before it responds. The hooks must not be nil, and may
// run concurrently.
func (u APIUser) OnWrite(before func(Write) error, after func(Write)) {
	u.user.Journal.SetHooks(func(w faults.Write) error { return before(Write(w)) }, func(w faults.Write) { after(Write(w)) })
}
