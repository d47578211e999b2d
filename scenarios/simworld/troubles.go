package simworld

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// keptDeletions bounds the deletions that can be repeated.
const keptDeletions = 64

var (
	errUnavailable = apierrors.NewServiceUnavailable("a scenario has failed this request")
	errConflict    = apierrors.NewConflict(schema.GroupResource{}, "", errors.New("a scenario has refused this request"))
	errTimeout     = apierrors.NewTimeoutError("a scenario has lost the answer", 0)
	errExpired     = apierrors.NewResourceExpired("too old resource version")
)

// troubles is what is wrong between the operator and the rest.
type troubles struct {
	// depth counts the causes of each trouble.
	depth [world.Troubles]atomic.Int32

	mu        sync.Mutex
	watches   map[*watchBody]bool
	expired   map[string]bool
	deletions []func(context.Context) error
}

func (t *troubles) has(trouble world.Trouble) bool { return t.depth[trouble].Load() > 0 }

// strikes is random, since a fixed rhythm would spare the same request of every reconcile.
func (t *troubles) strikes(trouble world.Trouble) bool { return t.has(trouble) && rand.N(3) == 0 }

// Trouble reaches every manager.
func (w *World) Trouble(trouble world.Trouble) func() {
	depth := &w.operator.troubles.depth[trouble]
	depth.Add(1)
	return sync.OnceFunc(func() { depth.Add(-1) })
}

func answer(r *http.Request, failure *apierrors.StatusError) *http.Response {
	status := failure.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	body, _ := json.Marshal(status) // A Status has nothing that could fail.
	return &http.Response{
		StatusCode: int(status.Code), Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(bytes.NewReader(body)), Request: r,
	}
}

func (t *troubles) watch(r *http.Request, next http.RoundTripper) (*http.Response, error) {
	t.mu.Lock()
	expired := t.expired[r.URL.Path] && r.URL.Query().Get("sendInitialEvents") != "true"
	delete(t.expired, r.URL.Path)
	t.mu.Unlock()
	if expired {
		return answer(r, errExpired), nil
	}
	response, err := next.RoundTrip(r)
	if err != nil || response.StatusCode != http.StatusOK {
		return response, err
	}
	body := &watchBody{ReadCloser: response.Body, troubles: t, request: r}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.watches == nil {
		t.watches, t.expired = map[*watchBody]bool{}, map[string]bool{}
	}
	t.watches[body], response.Body = true, body
	return response, nil
}

// watchBody is the stream of one watch, which can be held back or dropped.
type watchBody struct {
	io.ReadCloser
	troubles *troubles
	request  *http.Request
	dropped  atomic.Bool
}

func (b *watchBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.troubles.has(world.StaleCache) {
		// A watch whose context has ended fails at its next read.
		_ = wait.PollUntilContextCancel(b.request.Context(), 20*time.Millisecond, false, func(context.Context) (bool, error) {
			return !b.troubles.has(world.StaleCache), nil
		})
	}
	if b.dropped.Load() {
		return 0, io.EOF
	}
	return n, err
}

func (b *watchBody) Close() error {
	b.troubles.mu.Lock()
	defer b.troubles.mu.Unlock()
	delete(b.troubles.watches, b)
	return b.ReadCloser.Close()
}

// DropWatches loses what a stale cache was holding back.
func (w *World) DropWatches(expired bool) {
	t := &w.operator.troubles
	t.mu.Lock()
	defer t.mu.Unlock()
	for body := range t.watches {
		body.dropped.Store(true)
		t.expired[body.request.URL.Path] = expired
		_ = body.ReadCloser.Close()
	}
}

func (t *troubles) keepDeletion(r *http.Request, next http.RoundTripper) {
	r = r.Clone(context.Background())
	t.mu.Lock()
	defer t.mu.Unlock()
	t.deletions = append(t.deletions[max(0, len(t.deletions)-keptDeletions):], func(ctx context.Context) (err error) {
		again := r.Clone(ctx)
		if again.Body, err = r.GetBody(); err != nil {
			return err
		}
		response, err := next.RoundTrip(again)
		if err != nil {
			return err
		}
		return response.Body.Close()
	})
}

// RepeatDeletions does not mind what the API answers.
func (w *World) RepeatDeletions(ctx context.Context) (err error) {
	t := &w.operator.troubles
	t.mu.Lock()
	deletions := slices.Clone(t.deletions)
	t.mu.Unlock()
	for _, repeat := range deletions {
		err = errors.Join(err, repeat(ctx))
	}
	return err
}
