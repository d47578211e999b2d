// Package kubeworld runs scenarios on a real Kubernetes cluster in which the operator is installed.
package kubeworld

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
	"github.com/holdfast-etcd/holdfast/sim"
)

// Options say which Kubernetes cluster to use, and what scenarios may do to it.
type Options struct {
	// Kubeconfig is the path of the cluster's kubeconfig. It is required, so that no cluster is ever picked by default.
	Kubeconfig string
	// AllowClusterWide allows Gherkin steps that touch nodes, the operator, or anything else outside a scenario's
	// namespace.
	AllowClusterWide bool
	// NodeImage is an image with busybox. It runs as a privileged pod on each node whose files or processes are needed.
	NodeImage string
	// HostIP is an address of this machine that pods can reach. Scenarios listen on it to serve an object store.
	HostIP string
}

// Provider is the [world.Provider] of one cluster, which all scenarios share.
type Provider struct {
	Options
	config *rest.Config
	client kubernetes.Interface
	// operator is the operator's Deployment, or nil if it may not be read or was not found.
	operator *appsv1.Deployment
	// testDriver is true if the cluster has Holdfast's test CSI driver, which accepts the same StorageClass parameters
	// as the simulator's.
	testDriver bool
	// sharing is read-locked by each running scenario, and write-locked by one that would disturb the others.
	sharing sync.RWMutex
	helpers helpers
}

// Connect returns the provider for a cluster. It fails if the cluster cannot be reached, or lacks the operator's CRDs.
// Close the provider when done.
func Connect(ctx context.Context, o Options) (*Provider, error) {
	if o.Kubeconfig == "" {
		return nil, errors.New("no kubeconfig was named")
	}
	loader := clientcmd.ClientConfigLoadingRules{ExplicitPath: o.Kubeconfig}
	file, err := loader.Load()
	if err != nil {
		return nil, err
	}
	p := &Provider{Options: o}
	if p.config, err = clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig(); err != nil {
		return nil, fmt.Errorf("%s: %w", o.Kubeconfig, err)
	}
	p.config.QPS, p.config.WarningHandler = -1, rest.NoWarnings{}
	if p.client, err = kubernetes.NewForConfig(p.config); err != nil {
		return nil, err
	}
	if _, err := p.client.Discovery().ServerResourcesForGroupVersion(v1alpha1.GroupVersion.String()); err != nil {
		return nil, fmt.Errorf("the cluster of %s does not serve %s; is the operator installed? %w", o.Kubeconfig, v1alpha1.GroupVersion, err)
	}
	if o.AllowClusterWide {
		found, err := p.client.AppsV1().Deployments("").List(ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=holdfast-operator"})
		if err == nil && len(found.Items) == 1 {
			p.operator = &found.Items[0]
		}
		class, err := p.client.StorageV1().StorageClasses().Get(ctx, "expandable", metav1.GetOptions{})
		p.testDriver = err == nil && class.Provisioner == sim.Provisioner
	}
	return p, nil
}

// Lacks returns the reason why the cluster does not offer a capability, or "" if it does. The reason names the flag
// that would help, if there is one.
func (p *Provider) Lacks(need world.Need) string {
	switch need {
	case world.RealUsers, world.RealVersions:
		return ""
	case world.HostAccess:
		if p.HostIP == "" {
			return "pods must reach a server on this machine, which takes --host-ip"
		}
		return ""
	case world.ClusterWide, world.NodeAccess, world.LocalVolumes, world.OperatorControl, world.Drivers:
	default:
		return "only the simulator can do that"
	}
	switch {
	case !p.AllowClusterWide:
		return "that reaches outside the scenario's namespace, which takes --allow-cluster-wide"
	case (need == world.NodeAccess || need == world.LocalVolumes) && p.NodeImage == "":
		return "that runs a privileged pod on a node, which takes --node-image"
	case (need == world.OperatorControl || need == world.LocalVolumes) && p.operator == nil:
		return "the operator's Deployment was not found"
	case need == world.Drivers && !p.testDriver:
		return `the class "expandable" is not one of Holdfast's test CSI driver`
	case need == world.LocalVolumes && !strings.Contains(strings.Join(p.operator.Spec.Template.Spec.Containers[0].Args, " "), world.LocalRoot):
		return "the operator was not started with --local-volume-root=" + world.LocalRoot
	}
	return ""
}

// Open gives a scenario the use of the cluster. A scenario that stops the operator waits here until it can run alone.
func (p *Provider) Open(_ context.Context, setup world.Setup) (world.World, error) {
	lock := p.sharing.RLocker()
	if slices.Contains(setup.Needs, world.OperatorControl) {
		lock = &p.sharing
	}
	lock.Lock()
	return &shared{Provider: p, leave: lock.Unlock}, nil
}

// shared is the [world.World] of one scenario on the real cluster. Its embedded Stage, the simulator-only methods,
// stays nil: [Provider.Lacks] causes every scenario that would call them to be skipped.
type shared struct {
	*Provider
	world.Stage
	leave func()
}

func (s *shared) Config() *rest.Config { return rest.CopyConfig(s.config) }
func (s *shared) Kubeconfig() string   { return s.Options.Kubeconfig }
func (s *shared) HostAddress() string  { return s.HostIP }
func (*shared) Shared() bool           { return true }

func (*shared) Activity() (world.Activity, bool) { return world.Activity{}, false }

func (*shared) Pace() world.Pace {
	return world.Pace{Timeout: 6 * time.Minute, Poll: 100 * time.Millisecond, Quiet: time.Second, Second: time.Second}
}

func (s *shared) Close() error {
	s.leave()
	return nil
}
