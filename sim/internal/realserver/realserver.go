// Package realserver gives tests a real kube-apiserver under envtest, to compare the simulator with.
package realserver

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/server/v3/etcdmain"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/holdfast-etcd/holdfast/sim/internal/testtool"
)

// Main must be called first in TestMain. It runs etcd, and exits, if the test binary was started under that name.
func Main() {
	if filepath.Base(os.Args[0]) == "etcd" {
		etcdmain.Main(os.Args)
		os.Exit(0)
	}
}

// Etcd returns the path under which this binary is etcd, so that kube-apiserver is all that envtest needs.
func Etcd(t testing.TB) string {
	self, err := os.Executable()
	require.NoError(t, err)
	etcd := filepath.Join(t.TempDir(), "etcd")
	require.NoError(t, os.Symlink(self, etcd))
	return etcd
}

// ControlPlane returns what envtest is to start.
func ControlPlane(t testing.TB) envtest.ControlPlane {
	server := &envtest.APIServer{Path: testtool.APIServer(t)}
	// Without an address to advertise, kube-apiserver looks for an outside one, which a machine may not have.
	server.Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	return envtest.ControlPlane{APIServer: server, Etcd: &envtest.Etcd{Path: Etcd(t)}}
}

// Start starts a control plane that stops when the test ends, and returns its administrator's configuration.
func Start(t testing.TB) *rest.Config {
	log.SetLogger(logr.Discard())
	env := &envtest.Environment{ControlPlane: ControlPlane(t), UseExistingCluster: new(false), ControlPlaneStartTimeout: 2 * time.Minute}
	config, err := env.Start()
	t.Cleanup(func() { require.NoError(t, env.Stop()) })
	require.NoError(t, err)
	config.QPS = -1
	return config
}
