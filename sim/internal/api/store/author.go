package store

import "k8s.io/apimachinery/pkg/runtime/schema"

// Author is the sender of one request.
type Author struct {
	// Pod is the name of the pod to which the user's token is bound, if any.
	User, Pod string
	// Before and After, if set, are called around each change, with no lock held. After is called only if the change
	// was stored.
	Before, After func(Change)
}

// SwapAs is [Store.Swap] on behalf of an author, which may be nil.
func (s *Store) SwapAs(author *Author, resource schema.GroupResource, before, after Object) bool {
	if author == nil {
		return s.Swap(resource, before, after)
	}
	change := Change{Resource: resource, Old: before, New: after, User: author.User, Pod: author.Pod}
	if author.Before != nil {
		author.Before(change)
	}
	stored := s.swap(&change)
	if stored && author.After != nil {
		author.After(change)
	}
	return stored
}
