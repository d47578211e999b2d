package envtest

import "sigs.k8s.io/controller-runtime/pkg/envtest"

// These types are controller-runtime's own.
type (
	APIServer             = envtest.APIServer
	Arg                   = envtest.Arg
	Arguments             = envtest.Arguments
	AuthenticatedUser     = envtest.AuthenticatedUser
	Authn                 = envtest.Authn
	CRDInstallOptions     = envtest.CRDInstallOptions
	ControlPlane          = envtest.ControlPlane
	Etcd                  = envtest.Etcd
	ListenAddr            = envtest.ListenAddr
	SecureServing         = envtest.SecureServing
	User                  = envtest.User
	WebhookInstallOptions = envtest.WebhookInstallOptions
)

// These constants are controller-runtime's own.
const (
	StartTimeout = envtest.StartTimeout
	StopTimeout  = envtest.StopTimeout
)

// These functions are controller-runtime's own.
var (
	CreateCRDs                               = envtest.CreateCRDs
	EmptyArguments                           = envtest.EmptyArguments
	InstallCRDs                              = envtest.InstallCRDs
	ReadCRDFiles                             = envtest.ReadCRDFiles
	SetupEnvtestDefaultBinaryAssetsDirectory = envtest.SetupEnvtestDefaultBinaryAssetsDirectory
	UninstallCRDs                            = envtest.UninstallCRDs
	WaitForCRDs                              = envtest.WaitForCRDs
	WaitForWebhooks                          = envtest.WaitForWebhooks
)
