// Package faults is the API server's filter for faults and for the journal of writes. Both are keyed by user, so they
// apply to any client, in any process, that authenticates as that user.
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
)

// Fault is a fault that lasts until it is undone. A new one gets a constant here, a case in [User.Serve] or in what it
// calls, and a documented constant in package sim.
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

// Users holds the users that have been asked for by name. The zero value is ready for use.
type Users struct{ byName sync.Map }

// Add returns the user of that name. Its journal begins with the first call.
func (all *Users) Add(name string) *User {
	u, _ := all.byName.LoadOrStore(name, &User{})
	return u.(*User)
}

// Find returns a user that has been added.
func (all *Users) Find(name string) (*User, bool) {
	found, _ := all.byName.Load(name)
	u, ok := found.(*User)
	return u, ok
}

// User is the faults and the journal of one user. It is safe for concurrent use.
type User struct {
	Journal Journal
	// injected counts, for each fault, the injections that have not been undone.
	injected  [faultCount]atomic.Int32
	watches   watches
	deletions deletions
}

// Inject switches a fault on. It stays on until every injection of it has been undone.
func (u *User) Inject(f Fault) (undo func()) {
	u.injected[f].Add(1)
	return sync.OnceFunc(func() { u.injected[f].Add(-1) })
}

func (u *User) has(f Fault) bool { return u.injected[f].Load() > 0 }

// hits reports whether a fault applies to the request at hand, as it does to one in three while it is on. The choice
// is random, since a fixed rhythm would spare the same request of every reconcile.
func (u *User) hits(f Fault) bool { return u.has(f) && rand.N(3) == 0 }

// Serve passes one request of the user to next, under the user's faults. If it returns an error, it has sent nothing,
// and the caller must send that error.
func (u *User) Serve(w http.ResponseWriter, r *http.Request, info *request.RequestInfo, next http.Handler) error {
	switch frozen := u.watches.frozenEvents(info); {
	case info.Resource == "leases":
	case frozen != nil:
		serveFrozenWatch(w, r, frozen)
		return nil
	case u.hits(FailRequests):
		return errUnavailable
	case info.Verb == "watch":
		return u.serveWatch(w, r, next)
	case isWrite(r, info):
		return u.serveWrite(w, r, info, next)
	}
	next.ServeHTTP(w, r)
	return nil
}

// isWrite reports whether a request would change a stored object other than an Event.
func isWrite(r *http.Request, info *request.RequestInfo) bool {
	return r.Method != http.MethodGet && info.Resource != "events" && !slices.Contains([]string{"portforward", "proxy"}, info.Subresource)
}
