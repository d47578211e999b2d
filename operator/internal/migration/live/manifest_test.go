package live

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/objects"
)

func TestTheManifestHasTheLiveSpecAndNoState(t *testing.T) {
	var out strings.Builder
	m := &objects.Pair{Out: &out, Cluster: &v1alpha1.EtcdCluster{
		ObjectMeta: metav1.ObjectMeta{
			Name: "demo", Namespace: "shop", UID: "1", ResourceVersion: "2", Finalizers: []string{v1alpha1.Finalizer},
			Annotations: map[string]string{v1alpha1.AnnotationHistory: "abc", "team": "payments"},
		},
		Spec:   v1alpha1.EtcdClusterSpec{Version: "v3.6.18", TLS: &v1alpha1.TLS{Enabled: new(false)}},
		Status: v1alpha1.EtcdClusterStatus{Version: "v3.6.18"},
	}}
	const want = `apiVersion: etcd.holdfast.dev/v1alpha1
kind: EtcdCluster
metadata:
  annotations:
    team: payments
  name: demo
  namespace: shop
spec:
  tls:
    enabled: false
  version: v3.6.18
`
	err := printManifest(m)
	if _, got, _ := strings.Cut(out.String(), "---\n"); err != nil || got != want {
		t.Errorf("got %v and:\n%s", err, out.String())
	}
}
