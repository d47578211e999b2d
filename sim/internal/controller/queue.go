package controller

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// workers is how many syncs a controller runs at once. It is more than one so that a test which blocks one object's
// write in a reactor does not stall the controller for every other object.
const workers = 4

// Queue is a Runner that calls a sync function for each key that was added,
// never for the same key twice at once, and again with back-off if it fails.
type Queue[K comparable] struct {
	keys    *workqueue.Typed[K]
	backoff workqueue.TypedRateLimiter[K]
	sync    func(context.Context, K) error
	log     logr.Logger

	mu     sync.Mutex
	timers map[K]*wakeUp
}

type wakeUp struct {
	at    time.Time
	timer *time.Timer
}

// NewQueue returns a queue that calls sync. It starts no goroutine until it is run.
func NewQueue[K comparable](env Env, sync func(context.Context, K) error) *Queue[K] {
	return &Queue[K]{
		keys:    workqueue.NewTyped[K](),
		backoff: workqueue.NewTypedItemExponentialFailureRateLimiter[K](2*time.Millisecond, env.Speed.Scale(10*time.Second)),
		sync:    sync,
		log:     env.Log,
		timers:  map[K]*wakeUp{},
	}
}

// Add asks for a sync of key.
func (q *Queue[K]) Add(key K) { q.keys.Add(key) }

// AddAfter asks for a sync of key after d, which is not divided by the simulator's speed. If several requests for one
// key are pending, the earliest wins.
func (q *Queue[K]) AddAfter(key K, d time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	w := &wakeUp{at: time.Now().Add(d)}
	if pending, ok := q.timers[key]; ok {
		if pending.at.Before(w.at) {
			return
		}
		pending.timer.Stop()
	}
	q.timers[key] = w
	w.timer = time.AfterFunc(d, func() {
		q.mu.Lock()
		if q.timers[key] == w {
			delete(q.timers, key)
		}
		q.mu.Unlock()
		q.keys.Add(key)
	})
}

// Run implements Runner.
func (q *Queue[K]) Run(ctx context.Context) {
	var wg sync.WaitGroup
	for range workers {
		wg.Go(func() {
			for q.next(ctx) {
			}
		})
	}
	<-ctx.Done()
	q.keys.ShutDown()
	wg.Wait()
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, w := range q.timers {
		w.timer.Stop()
	}
}

func (q *Queue[K]) next(ctx context.Context) bool {
	key, shutDown := q.keys.Get()
	if shutDown || ctx.Err() != nil {
		return false
	}
	defer q.keys.Done(key)
	err := q.sync(ctx, key)
	if err == nil {
		q.backoff.Forget(key)
		return true
	}
	if ctx.Err() == nil && !apierrors.IsConflict(err) {
		q.log.V(1).Info("Sync failed and will be retried", "key", key, "error", err)
	}
	q.AddAfter(key, q.backoff.When(key))
	return true
}

// Watch queues an object for a sync whenever the informer reports a change to it.
func Watch(q *Queue[cache.ObjectName], informer cache.SharedInformer) {
	OnChange(informer, func(obj metav1.Object) { q.Add(cache.MetaObjectToName(obj)) })
}

// OnChange calls f with every object that is added or deleted, and with both
// versions of one that is updated. T is the informer's type, such as *corev1.Pod.
func OnChange[T metav1.Object](informer cache.SharedInformer, f func(T)) {
	call := func(obj any) {
		if tombstone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
			obj = tombstone.Obj
		}
		f(obj.(T))
	}
	// Adding a handler fails only on a stopped informer, which has no more changes to report.
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    call,
		UpdateFunc: func(before, after any) { call(before); call(after) },
		DeleteFunc: call,
	})
}
