package decide

import (
	"testing"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/state"
)

func TestAStoredOptionThatUndoesTLSShowsInStatus(t *testing.T) {
	for option, want := range map[string]v1alpha1.Encryption{
		"--log-level=warn":        v1alpha1.EncryptionMutual,
		"--trusted-ca-file=":      v1alpha1.EncryptionPartial,
		"--peer-trusted-ca-file=": v1alpha1.EncryptionPartial,
	} {
		f := settled(1, onClaims())
		f.Cluster.Spec.TLS, f.Cluster.Spec.EtcdOptions = &v1alpha1.TLS{}, []string{option}
		f.stored.Applied.Process.TLS, f.stored.Applied.Process.Options = &state.TLS{Peers: "peers", Clients: "clients"}, []string{option}
		f.addPod(0)
		if got := f.decide().Status.TLS; got.Encryption != want {
			t.Errorf("%s gives %+v", option, got)
		}
	}
}
