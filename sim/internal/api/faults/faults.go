// Package faults injects faults into API requests and keeps a journal of writes. Both are keyed by user, so they apply
// to any client, in any process, that authenticates as that user.
//
// Requests for Leases pass untouched, so that a fault does not turn into a lost leader election. Writes to Events can
// fail like any request, but are not otherwise treated as writes.
package faults

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// Fault is a way in which the API server misbehaves towards a user until it is undone. A new fault needs a constant
// here, a case in [User.Serve] or in what it calls, and a documented constant in package sim.
type Fault int

// These are the faults. The constants of the same names in package sim describe them.
const (
	FailRequests Fault = iota
	ConflictWrites
	LoseResponses
	DelayWatches
	faultCount
)

var (
	errUnavailable = apierrors.NewServiceUnavailable("an injected fault has failed this request")
	errConflict    = apierrors.NewConflict(schema.GroupResource{}, "", errors.New("an injected fault has refused this request"))
	errTimeout     = apierrors.NewTimeoutError("an injected fault has lost the response", 0)
	errExpired     = apierrors.NewResourceExpired("too old resource version")
)

// Users holds, by name, the API users for which faults or a journal of writes have been requested. The zero value is
// ready for use.
type Users struct{ byName sync.Map }

// Add returns the User with that name, and creates it on the first call. Its writes are recorded from then on.
func (all *Users) Add(name string) *User {
	u, _ := all.byName.LoadOrStore(name, &User{})
	return u.(*User)
}

// Find returns the User with that name, and false if Add has never been called for it.
func (all *Users) Find(name string) (*User, bool) {
	found, _ := all.byName.Load(name)
	u, ok := found.(*User)
	return u, ok
}

// User holds the injected faults and the journal of writes of one API user. It is safe for concurrent use.
type User struct {
	Journal Journal
	// injected counts, for each fault, the injections that have not been undone.
	injected    [faultCount]atomic.Int32
	watches     watches
	views       views
	deletions   deletions
	changeHooks atomic.Pointer[changeHooks]
}

// Inject switches a fault on. It stays on until every injection of it has been undone.
func (u *User) Inject(f Fault) (undo func()) {
	u.injected[f].Add(1)
	return sync.OnceFunc(func() { u.injected[f].Add(-1) })
}

func (u *User) has(f Fault) bool { return u.injected[f].Load() > 0 }

// hits reports whether to apply fault f to the current request, which it does for one request in three while f is
// injected. The choice is random, since a fixed pattern could miss the same request in every reconcile.
func (u *User) hits(f Fault) bool { return u.has(f) && rand.N(3) == 0 }

// Request says what an HTTP request asks for, and who sends it.
type Request struct {
	*request.RequestInfo
	Author *store.Author
}

func (r Request) groupResource() schema.GroupResource {
	return schema.GroupResource{Group: r.APIGroup, Resource: r.Resource}
}

// Serve passes one request of the user to next, applying the faults injected for that user. If it returns an error, it
// has sent nothing, and the caller must send that error.
func (u *User) Serve(w http.ResponseWriter, r *http.Request, info Request, next http.Handler) error {
	switch frozen := u.watches.frozenEvents(info); {
	case info.Resource == "leases":
	case frozen != nil:
		serveFrozenWatch(w, r, frozen)
		return nil
	case u.hits(FailRequests):
		return errUnavailable
	case info.Verb == "watch":
		return u.serveWatch(w, r, info, next)
	case info.Verb == "list":
		r = u.views.rewriteList(r, info)
	case isWrite(r, info):
		return u.serveWrite(w, r, info, next)
	}
	next.ServeHTTP(w, r)
	return nil
}

// isWrite reports whether a request would change a stored object other than an Event.
func isWrite(r *http.Request, info Request) bool {
	return r.Method != http.MethodGet && info.Resource != "events" && !slices.Contains([]string{"attach", "exec", "portforward", "proxy", "token"}, info.Subresource)
}
