package apiserver

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"
)

// Reactors holds the functions that a test has registered to intercept API requests before RBAC. Unlike client-go's
// Fake, it holds no lock while a reactor runs, so a reactor may block or call the API.
type Reactors struct {
	mu sync.Mutex
	// chain is replaced and never modified, so that a request can run it without the lock.
	chain []*reactor
}

type reactor struct {
	user string
	clienttesting.Reactor
}

// Prepend adds a reactor that runs before all earlier ones. It sees the requests of the given user, or of every user if
// user is "".
func (r *Reactors) Prepend(user string, added clienttesting.Reactor) (remove func()) {
	entry := &reactor{user: user, Reactor: added}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.chain = append([]*reactor{entry}, r.chain...)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.chain = slices.DeleteFunc(slices.Clone(r.chain), func(other *reactor) bool { return other == entry })
	}
}

func (r *Reactors) react(user string, action clienttesting.Action) (handled bool, result runtime.Object, err error) {
	r.mu.Lock()
	chain := r.chain
	r.mu.Unlock()
	for _, entry := range chain {
		if (entry.user == "" || entry.user == user) && entry.Handles(action) {
			if handled, result, err = entry.React(action); handled {
				return true, result, err
			}
		}
	}
	return false, nil, nil
}
