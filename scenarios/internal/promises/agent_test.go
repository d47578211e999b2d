package promises

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// oneAddress is a world in which every pod answers at the same address.
type oneAddress struct {
	world.World
	address string
}

func (w oneAddress) Dial(ctx context.Context, _ *corev1.Pod, _ int) (net.Conn, error) {
	return (&net.Dialer{}).DialContext(ctx, "tcp", w.address)
}

func TestOnlyAnAgentWithAnotherRevisionAwaitsThePlan(t *testing.T) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "demo-0", Annotations: map[string]string{"etcd.holdfast.dev/plan-revision": "new"}}}
	for answer, want := range map[string]bool{`{"planRevision":"old"}`: true, `{"planRevision":"new"}`: false, `{"state":"Busy"}`: false, "404 page not found": false} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, answer) }))
		s := &scene.Scene{Ctx: t.Context(), World: oneAddress{address: server.Listener.Addr().String()}}
		if got := awaitsPlan(s, pod); got != want {
			t.Errorf("for the answer %s, got %v", answer, got)
		}
		server.Close()
	}
}
