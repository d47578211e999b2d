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

	"k8s.io/apiserver/pkg/endpoints/request"
)

// keptDeletions is how many of a user's latest delete requests are kept for RepeatDeletions.
const keptDeletions = 64

// serveWrite buffers the response to a write, so that the journal and its hooks learn of the write before the client
// does, and so that the response can be replaced with a timeout under LoseResponses.
func (u *User) serveWrite(w http.ResponseWriter, r *http.Request, info *request.RequestInfo, next http.Handler) error {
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
	next.ServeHTTP(response, r)
	if response.Code < http.StatusMultipleChoices {
		if info.Verb == "delete" {
			u.deletions.keep(deletion{r.Clone(context.Background()), body.Bytes(), next})
		}
		u.Journal.after(write)
	}
	if u.hits(LoseResponses) {
		return errTimeout
	}
	maps.Copy(w.Header(), response.Header())
	w.WriteHeader(response.Code)
	_, _ = response.Body.WriteTo(w) // This fails only if the client has gone.
	return nil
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
