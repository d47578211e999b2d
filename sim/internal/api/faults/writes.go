package faults

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// keptDeletions is how many of a user's latest delete requests are kept for RepeatDeletions.
const keptDeletions = 64

// serveWrite buffers the response to a write, so that the journal and its hooks learn of the write before the client
// does, and so that the response can be replaced with a timeout under LoseResponses.
func (u *User) serveWrite(w http.ResponseWriter, r *http.Request, info Request, next http.Handler) error {
	u.Journal.attempts.Add(1)
	if info.Verb != "create" && u.hits(ConflictWrites) {
		return errConflict
	}
	write := Write{Verb: info.Verb, Resource: info.Resource, Namespace: info.Namespace, Name: info.Name, UserAgent: r.UserAgent()}
	if info.Subresource != "" {
		write.Resource += "/" + info.Subresource
	}
	if err := u.Journal.before(write); err != nil {
		return err
	}
	var body bytes.Buffer
	if info.Verb == "delete" {
		r.Body = io.NopCloser(io.TeeReader(r.Body, &body))
	}
	response := httptest.NewRecorder()
	lost := u.changeHooks.Load().around(info.Author, func() { next.ServeHTTP(response, r) })
	if response.Code < http.StatusMultipleChoices {
		if info.Verb == "delete" {
			u.deletions.keep(deletion{r.Clone(context.Background()), body.Bytes(), next})
		}
		u.Journal.after(write)
	}
	if lost || u.hits(LoseResponses) {
		return errTimeout
	}
	maps.Copy(w.Header(), response.Header())
	w.WriteHeader(response.Code)
	_, _ = response.Body.WriteTo(w) // This fails only if the client has gone.
	return nil
}

// changeHooks are the functions given to SetChangeHooks.
type changeHooks struct {
	before func(store.Change)
	after  func(store.Change) (lose bool)
}

// SetChangeHooks sets the functions that are called just before each change that a request of the user makes, and once
// that request has been served. If after returns true, the response is replaced with a timeout.
func (u *User) SetChangeHooks(before func(store.Change), after func(store.Change) (lose bool)) {
	u.changeHooks.Store(&changeHooks{before, after})
}

// around calls the hooks, which may be nil, for the changes that serve makes.
func (h *changeHooks) around(author *store.Author, serve func()) (lose bool) {
	if h == nil {
		serve()
		return false
	}
	var made []store.Change
	author.Before, author.After = h.before, func(c store.Change) { made = append(made, c) }
	serve()
	author.Before, author.After = nil, nil // RepeatDeletions may serve the request again.
	for _, change := range made {
		lose = h.after(change) || lose
	}
	return lose
}

// deletion is a delete request that succeeded, with all that is needed to serve it again.
type deletion struct {
	request *http.Request
	body    []byte
	handler http.Handler
}

type deletions struct {
	mu     sync.Mutex
	latest []deletion
}

func (d *deletions) keep(done deletion) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.latest = append(d.latest[max(0, len(d.latest)-keptDeletions):], done)
}

// RepeatDeletions serves the user's latest deletions again, in order and with no fault, and discards the responses.
func (u *User) RepeatDeletions(ctx context.Context) error {
	u.deletions.mu.Lock()
	latest := slices.Clone(u.deletions.latest)
	u.deletions.mu.Unlock()
	for _, d := range latest {
		again := d.request.Clone(ctx)
		again.Body = io.NopCloser(bytes.NewReader(d.body))
		// Serve in a goroutine, since a test's reactor may block the request until after ctx has ended.
		served := make(chan struct{})
		go func() {
			defer close(served)
			d.handler.ServeHTTP(httptest.NewRecorder(), again)
		}()
		select {
		case <-served:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
