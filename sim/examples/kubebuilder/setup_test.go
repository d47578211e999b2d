package kubebuilder

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/holdfast-etcd/holdfast/sim"
	"github.com/holdfast-etcd/holdfast/sim/internal/realserver"
)

func startSimulator(t testing.TB) (*rest.Config, webhook.Options) {
	cluster := sim.StartTest(t, sim.Options{
		CRDPaths:     []string{"config/crd"},
		WebhookPaths: []string{"config/webhook"},
	})
	serving := cluster.WebhookServing()
	return cluster.Config(), webhook.Options{Host: serving.Host, Port: serving.Port, CertDir: serving.CertDir}
}

func startEnvtest(t testing.TB) (*rest.Config, webhook.Options) {
	env := &envtest.Environment{
		CRDDirectoryPaths:     []string{"config/crd"},
		WebhookInstallOptions: envtest.WebhookInstallOptions{Paths: []string{"config/webhook"}},
		ControlPlane:          realserver.ControlPlane(t),
		UseExistingCluster:    new(false),
	}
	config, err := env.Start()
	t.Cleanup(func() { require.NoError(t, env.Stop()) })
	require.NoError(t, err)
	serving := env.WebhookInstallOptions
	return config, webhook.Options{Host: serving.LocalServingHost, Port: serving.LocalServingPort, CertDir: serving.LocalServingCertDir}
}

func TestMain(m *testing.M) {
	realserver.Main()
	m.Run()
}
