package apiserver

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"
)

// Reactors holds the test's reactors, which see a request before RBAC does. Unlike client-go's Fake, it holds no lock
// while a reactor runs, so a reactor may block or call the API.
type Reactors struct {
	mu sync.Mutex
	// chain is replaced and never modified, so that a request can run it without the lock.
	chain []*reactor
}

type reactor struct {
	user string
	clienttesting.Reactor
}

// Prepend puts a reactor first, for one user's actions or, with "", for everyone's.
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
