package decide

import (
	"testing"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
)

func TestAStoredOptionThatUndoesTLSShowsInStatus(t *testing.T) {
	for option, want := range map[string]v1alpha1.Encryption{
		"--log-level=warn":        v1alpha1.EncryptionMutual,
		"--trusted-ca-file=":      v1alpha1.EncryptionPartial,
		"--peer-trusted-ca-file=": v1alpha1.EncryptionPartial,
	} {
		f := settled(1, onClaims())
		f.Cluster.Spec.TLS, f.Cluster.Spec.EtcdOptions = &v1alpha1.TLS{}, []string{option}
		f.record.Applied.Process.TLS, f.record.Applied.Process.Options = &render.TLS{Peers: "peers", Clients: "clients"}, []string{option}
		f.addPod(0)
		if got := f.decide().Status.TLS; got.Encryption != want {
			t.Errorf("%s gives %+v", option, got)
		}
	}
}
