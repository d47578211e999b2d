package sim

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/holdfast-etcd/holdfast/sim/internal/node/images"
)

// Options configure the simulator. The zero value gives a working simulator with three nodes.
type Options struct {
	// Dir holds the simulator's files; volumes are Dir/volumes/<PV name>. Stop keeps a folder that is set here. The
	// default is a temporary one that Stop removes.
	Dir string
	// Resume keeps the API objects in Dir too, and begins with those that an earlier simulator kept there, even one that
	// was killed. Its pods start again, as after a reboot. Nodes, ClusterDomain and IPv6 must be as they were.
	Resume bool
	// CRDPaths are files, or folders of .yaml, .yml and .json files, whose
	// CustomResourceDefinitions are installed. Other objects in them are
	// ignored, but a path with no CRD is an error.
	CRDPaths []string
	// Manifests are YAML streams that are applied before Start returns.
	Manifests [][]byte
	// WebhookPaths are files or folders whose mutating and validating webhook
	// configurations are installed, pointed at [Cluster.WebhookServing].
	WebhookPaths []string
	// Nodes is the number of nodes, named node-1 and so on. The default is 3.
	Nodes int
	// ClusterDomain is the DNS suffix of Services. The default is cluster.local.
	ClusterDomain string
	// IPv6 gives pods and Services only IPv6 addresses.
	IPv6 bool
	// Speed is how many times faster than real Kubernetes the simulator runs: it divides every period, back-off and
	// grace period. The default is 10.
	Speed float64
	// Images are the container images that nodes can pull.
	Images []Image
	// IdleImages makes a container whose image is not in Images become ready without running any process. If its pod's
	// restart policy lets it end, as in a Job, it ends well at once, unless [IdleExitAnnotation] says otherwise. Without
	// IdleImages, such a container fails with ErrImagePull.
	IdleImages bool
	// VolumeSnapshots installs the CRDs of volume snapshots, and a default class for the simulator's volumes.
	VolumeSnapshots bool
	// KeepUnsynced makes [Cluster.StopNode] keep what containers have written but not synced. That saves a copy of each
	// synced file, and the time to compare it at each sync. [Cluster.FailWrites] does not work with it.
	KeepUnsynced bool
	// Disable lists the controllers that are not started.
	Disable []Controller
	// Bare leaves only an API server, as envtest has: no controller runs, and there is no node and no storage class.
	Bare bool
	// Log receives the simulator's own log. The default discards it.
	Log logr.Logger
}

// IdleExitAnnotation of a pod says what its idle containers do: a number is the code with which they exit at once, and
// "never" keeps them running. It does not apply to init containers and sidecars.
const IdleExitAnnotation = images.ExitAnnotation

// complete checks the options and fills in their defaults.
func (o Options) complete() (Options, error) {
	if o.Nodes == 0 {
		o.Nodes = 3
	}
	if o.ClusterDomain == "" {
		o.ClusterDomain = "cluster.local"
	}
	if o.Speed == 0 {
		o.Speed = 10
	}
	if o.Bare {
		o.Nodes, o.Disable = 0, AllControllers()
	}
	if o.Nodes < 0 {
		return o, fmt.Errorf("Options.Nodes is %d: it must be positive", o.Nodes)
	}
	if !(o.Speed > 0) || math.IsInf(o.Speed, 0) {
		return o, fmt.Errorf("Options.Speed is %v: it must be a positive number", o.Speed)
	}
	if problems := validation.IsDNS1123Subdomain(o.ClusterDomain); len(problems) > 0 {
		return o, fmt.Errorf("Options.ClusterDomain is %q: %s", o.ClusterDomain, strings.Join(problems, "; "))
	}
	for _, c := range o.Disable {
		if !slices.Contains(AllControllers(), c) {
			return o, fmt.Errorf("Options.Disable names %q: the controllers are %v", c, AllControllers())
		}
	}
	return o, nil
}
