package simworld

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
	"github.com/holdfast-etcd/holdfast/sim"
)

// CrashAfterEachWrite leaves out events, which nothing depends on.
func (w *World) CrashAfterEachWrite() (crashes func() int, undo func()) {
	w.operator.crashing.Store(true)
	return func() int { return int(w.operator.crashes.Load()) }, func() { w.operator.crashing.Store(false) }
}

// FreezeCache answers the manager's watch, and none of its other requests.
func (w *World) FreezeCache(cluster []byte) (undo func()) {
	w.operator.frozen.Store(&cluster)
	return func() { w.operator.frozen.Store(nil) }
}

// frozenWatch is a streaming list of one object, after which nothing ever happens.
func frozenWatch(r *http.Request, object []byte) *http.Response {
	body, stream := io.Pipe()
	context.AfterFunc(r.Context(), func() { _ = stream.Close() })
	go fmt.Fprintf(stream, `{"type":"ADDED","object":%s}
{"type":"BOOKMARK","object":{"apiVersion":%q,"kind":"EtcdCluster","metadata":{"resourceVersion":"1","annotations":{"k8s.io/initial-events-end":"true"}}}}
`, object, v1alpha1.GroupVersion)
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: body, Request: r}
}

// HoldVolumeDeletion holds the request after the operator has decided on it.
func (w *World) HoldVolumeDeletion() world.Hold {
	user := "system:serviceaccount:" + operatorNamespace + ":" + operatorAccount
	return w.hold(user, func(a clienttesting.Action) bool { return a.Matches("delete", "persistentvolumes") })
}

// HoldBinder counts the writes to the claim, and to a volume that names it.
func (w *World) HoldBinder(claim string, writes int) world.Hold {
	var seen atomic.Int64
	return w.hold(sim.PersistentVolumes.User(), func(a clienttesting.Action) bool {
		update, ok := a.(clienttesting.UpdateAction)
		if !ok {
			return false
		}
		var concerned bool
		switch o := update.GetObject().(type) {
		case *corev1.PersistentVolume:
			concerned = o.Spec.ClaimRef != nil && o.Spec.ClaimRef.Name == claim
		case *corev1.PersistentVolumeClaim:
			concerned = o.Name == claim
		}
		return concerned && seen.Add(1) > int64(writes)
	})
}

func (w *World) hold(user string, matches func(clienttesting.Action) bool) world.Hold {
	var reached atomic.Bool
	released := make(chan struct{})
	remove := w.cluster.PrependUserReactor(user, "*", "*", func(a clienttesting.Action) (bool, runtime.Object, error) {
		if matches(a) {
			reached.Store(true)
			<-released
		}
		return false, nil, nil
	})
	return world.Hold{Reached: reached.Load, Release: sync.OnceFunc(func() {
		remove()
		close(released)
	})}
}
