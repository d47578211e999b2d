// Package envtest stands in for sigs.k8s.io/controller-runtime/pkg/envtest. A suite that changes that one import runs
// on the simulator, and needs no binaries.
//
// As there, the cluster is a bare API server unless [Environment.Simulator] asks for more. CRDs and webhooks are
// installed by controller-runtime's own code.
package envtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/holdfast-etcd/holdfast/sim"
)

// Environment has the fields of controller-runtime's, which describes them, and one of its own.
type Environment struct {
	// Simulator, if set, gives the cluster its controllers and nodes, so that pods run, claims bind and dependents are
	// collected. If it is nil, the cluster is [sim.Options.Bare].
	Simulator *sim.Options

	// ControlPlane serves AddUser and KubectlPath. No kube-apiserver runs, so Start reports each flag that it is given.
	ControlPlane          ControlPlane
	Scheme                *runtime.Scheme
	Config                *rest.Config
	KubeConfig            []byte
	CRDInstallOptions     CRDInstallOptions
	WebhookInstallOptions WebhookInstallOptions
	ErrorIfCRDPathMissing bool
	CRDs                  []*apiextensionsv1.CustomResourceDefinition
	CRDDirectoryPaths     []string
	UseExistingCluster    *bool

	// These are about the binaries of a control plane. There are none, so they are accepted and not used.
	DownloadBinaryAssets         bool
	DownloadBinaryAssetsVersion  string
	DownloadBinaryAssetsIndexURL string
	BinaryAssetsDirectory        string
	ControlPlaneStartTimeout     time.Duration
	ControlPlaneStopTimeout      time.Duration
	AttachControlPlaneOutput     bool

	cluster *sim.Cluster
}

// Start starts the simulator, installs the CRDs and the webhooks, and returns the administrator's configuration. With
// UseExistingCluster, or USE_EXISTING_CLUSTER=true, it installs them in that cluster instead.
func (e *Environment) Start() (*rest.Config, error) {
	if !ptr.Deref(e.UseExistingCluster, strings.EqualFold(os.Getenv("USE_EXISTING_CLUSTER"), "true")) {
		if err := e.startSimulator(); err != nil {
			return nil, err
		}
	}
	installer := e.installer()
	config, err := installer.Start()
	e.Scheme, e.Config, e.KubeConfig, e.CRDs = installer.Scheme, installer.Config, installer.KubeConfig, installer.CRDs
	e.CRDInstallOptions, e.WebhookInstallOptions = installer.CRDInstallOptions, installer.WebhookInstallOptions
	return config, err
}

func (e *Environment) startSimulator() (err error) {
	if e.cluster != nil {
		return errors.New("the environment has already been started")
	}
	server := e.ControlPlane.GetAPIServer()
	if flags := append(server.Configure().AsStrings(nil), server.Args...); len(flags) > 0 {
		fmt.Fprintln(os.Stderr, "The simulator is not kube-apiserver, so these flags have no effect:", strings.Join(flags, " "))
	}
	if e.cluster, err = sim.Start(context.Background(), ptr.Deref(e.Simulator, sim.Options{Bare: true})); err != nil {
		return err
	}
	e.Config, e.KubeConfig = e.cluster.Config(), nil
	e.Config.QPS, e.Config.Burst = 1000, 2000
	server.Address, server.Port, err = net.SplitHostPort(strings.TrimPrefix(e.Config.Host, "https://"))
	server.CA, server.CertDir, server.Authn = e.Config.CAData, e.cluster.Dir(), users{e.cluster}
	if assets := cmp.Or(os.Getenv("KUBEBUILDER_ASSETS"), e.BinaryAssetsDirectory); e.ControlPlane.KubectlPath == "" {
		e.ControlPlane.KubectlPath = cmp.Or(os.Getenv("TEST_ASSET_KUBECTL"), filepath.Join(assets, "kubectl"))
	}
	return err
}

// installer returns controller-runtime's environment, for the cluster that is already running.
func (e *Environment) installer() *envtest.Environment {
	return &envtest.Environment{
		UseExistingCluster: new(true), Config: e.Config, KubeConfig: e.KubeConfig, Scheme: e.Scheme,
		CRDs: e.CRDs, CRDDirectoryPaths: e.CRDDirectoryPaths, ErrorIfCRDPathMissing: e.ErrorIfCRDPathMissing,
		CRDInstallOptions: e.CRDInstallOptions, WebhookInstallOptions: e.WebhookInstallOptions,
	}
}

// Stop cleans up what Start has installed, if the options ask for that, and stops the simulator.
func (e *Environment) Stop() error {
	err := e.installer().Stop()
	if e.cluster != nil {
		err, e.cluster = errors.Join(err, e.cluster.Stop()), nil
	}
	return err
}

// AddUser returns the credentials of a user, who may do only what RBAC roles grant them.
func (e *Environment) AddUser(user User, baseConfig *rest.Config) (*AuthenticatedUser, error) {
	return e.ControlPlane.AddUser(user, baseConfig)
}

// Cluster returns the running simulator, with which a test can inject faults. It is nil on an existing cluster.
func (e *Environment) Cluster() *sim.Cluster { return e.cluster }

// users is the Authn of a simulator.
type users struct{ cluster *sim.Cluster }

func (users) Configure(string, *Arguments) error { return nil }
func (users) Start() error                       { return nil }
func (users) Stop() error                        { return nil }

func (u users) AddUser(user User, base *rest.Config) (*rest.Config, error) {
	config := rest.CopyConfig(base)
	config.BearerToken = u.cluster.ConfigForUser(user.Name, user.Groups...).BearerToken
	return config, nil
}
