package manager

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"path"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"google.golang.org/grpc"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/holdfast-etcd/holdfast/operator/internal/version"
)

// Options configure the operator. Start from [Defaults].
type Options struct {
	// AgentImage is the image that holds holdfast-agent. If it is left at its default and Pod is set, that pod's image
	// is used.
	AgentImage string
	// Pod is the name of the operator's own pod in Namespace, if it runs in one.
	Pod string
	// ClusterDomain is Kubernetes's DNS domain. A cluster keeps the one that it was bootstrapped with.
	ClusterDomain string
	// Namespace holds the leader's Lease, and the Jobs of LocalVolumeSets.
	Namespace string
	// WatchNamespaces confines the operator to the clusters and backups of these namespaces. With none, it serves all.
	// A confined operator serves LocalVolumeSets only if it has LocalVolumeRoots.
	WatchNamespaces []string
	// LocalVolumeRoots are the directories of nodes below which a LocalVolumeSet may have paths.
	LocalVolumeRoots []string
	LeaderElection   bool
	// HealthAddress serves /healthz and /readyz, and MetricsAddress /metrics. "0" turns one off.
	HealthAddress, MetricsAddress string

	// Poll is the time between reconciles of a settled cluster, and BusyPoll of one that is changing.
	Poll, BusyPoll time.Duration
	// ProbeTimeout is how long a member may take to respond.
	ProbeTimeout time.Duration
	// Patience is the stall timeout: how long a resizer, a learner or a backup Job's pod may make no progress before
	// the operator acts on it.
	Patience time.Duration

	// Dial opens connections to pods.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Interceptors wrap each call to etcd's API, as rest.Config.Wrap does for those to Kubernetes.
	Interceptors []grpc.UnaryClientInterceptor
	Log          logr.Logger
}

// Defaults returns the options of a manager that is given no flags.
func Defaults() Options {
	return Options{
		AgentImage:     version.Image(),
		ClusterDomain:  "cluster.local",
		Namespace:      "holdfast-system",
		LeaderElection: true,
		HealthAddress:  ":8081",
		MetricsAddress: ":8080",
		Poll:           30 * time.Second,
		BusyPoll:       250 * time.Millisecond,
		ProbeTimeout:   3 * time.Second,
		Patience:       2 * time.Minute,
		Dial:           (&net.Dialer{}).DialContext,
		Log:            logr.Discard(),
	}
}

// BindFlags lets flags change the options.
func (o *Options) BindFlags(flags *flag.FlagSet) {
	flags.StringVar(&o.AgentImage, "agent-image", o.AgentImage, "image that holds holdfast-agent, if not that of --pod")
	flags.StringVar(&o.Pod, "pod", o.Pod, "name of the operator's own pod, whose image holds holdfast-agent")
	flags.StringVar(&o.ClusterDomain, "cluster-domain", o.ClusterDomain, "DNS domain of the Kubernetes cluster")
	flags.StringVar(&o.Namespace, "namespace", o.Namespace, "namespace for the leader's Lease and for Jobs")
	flags.Func("watch-namespace", "serve only this `namespace`; may be repeated, or list several with commas", func(names string) error {
		o.WatchNamespaces = append(o.WatchNamespaces, strings.Split(names, ",")...)
		return nil
	})
	flags.Func("local-volume-root", "`directory` of the nodes below which a LocalVolumeSet may have paths; may be repeated", func(root string) error {
		o.LocalVolumeRoots = append(o.LocalVolumeRoots, root)
		return nil
	})
	flags.BoolVar(&o.LeaderElection, "leader-elect", o.LeaderElection, "work only while holding the Lease")
	flags.StringVar(&o.HealthAddress, "health-probe-bind-address", o.HealthAddress, "address of /healthz and /readyz, or 0")
	flags.StringVar(&o.MetricsAddress, "metrics-bind-address", o.MetricsAddress, "address of /metrics, or 0")
	flags.DurationVar(&o.Poll, "poll", o.Poll, "time between reconciles of a settled cluster")
	flags.DurationVar(&o.BusyPoll, "busy-poll", o.BusyPoll, "time between reconciles of a cluster that is changing")
	flags.DurationVar(&o.ProbeTimeout, "probe-timeout", o.ProbeTimeout, "how long a member may take to answer")
	flags.DurationVar(&o.Patience, "patience", o.Patience, "how long a resizer or a learner may stay silent")
}

// cleaned checks the options, and normalizes ClusterDomain and LocalVolumeRoots.
func (o Options) cleaned() (Options, error) {
	o.ClusterDomain = strings.TrimSuffix(o.ClusterDomain, ".")
	if problems := validation.IsDNS1123Subdomain(o.ClusterDomain); len(problems) > 0 {
		return o, fmt.Errorf("--cluster-domain %q is no DNS name: %s", o.ClusterDomain, problems[0])
	}
	if o.AgentImage == "" || o.Namespace == "" {
		return o, errors.New("--agent-image and --namespace must not be empty")
	}
	if min(o.Poll, o.BusyPoll, o.ProbeTimeout, o.Patience) <= 0 {
		return o, errors.New("--poll, --busy-poll, --probe-timeout and --patience must be greater than zero")
	}
	for _, name := range o.WatchNamespaces {
		// Reject an empty name too, since the cache would read it as "all namespaces".
		if problems := validation.IsDNS1123Label(name); len(problems) > 0 {
			return o, fmt.Errorf("--watch-namespace %q is no name of a namespace: %s", name, problems[0])
		}
	}
	var roots []string
	for _, root := range o.LocalVolumeRoots {
		if !path.IsAbs(root) || path.Clean(root) == "/" {
			return o, fmt.Errorf("--local-volume-root %q must be an absolute path other than /, like /mnt/disks", root)
		}
		roots = append(roots, path.Clean(root))
	}
	o.LocalVolumeRoots = roots
	return o, nil
}

// servesVolumeSets says whether to run the controller of LocalVolumeSets. An operator that is confined to some
// namespaces may lack the RBAC permissions for PersistentVolumes, so it runs the controller only if LocalVolumeRoots is
// set.
func (o Options) servesVolumeSets() bool {
	return len(o.WatchNamespaces) == 0 || len(o.LocalVolumeRoots) > 0
}
