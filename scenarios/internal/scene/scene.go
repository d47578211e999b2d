// Package scene holds the state of one running scenario: its world, its namespaces, the etcd clusters under test, the faults
// in effect, and what must be cleaned up at the end. Every step is given the [Scene].
package scene

import (
	"context"
	"errors"
	"path"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/evidence"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/load"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// Scene is the state that all the steps of one scenario share. A subject keeps what only its own steps need in [State].
type Scene struct {
	// Ctx ends when the run is interrupted. During Close it is the context of the clean-up.
	Ctx   context.Context
	World world.World
	// Pace starts as the world's own, and a step may change its timeout.
	Pace world.Pace
	// Kube tells the recorder of each deletion that it makes, so that the operator is not blamed for it.
	Kube client.WithWatch
	// Core is for the requests that Kube cannot make: logs and evictions.
	Core kubernetes.Interface
	// Recorder records the scenario's history. It is nil until the scene is open.
	Recorder *recorder.Recorder
	// Measure measures how busy the machine is. Tests replace it.
	Measure func() load.Sample

	// Namespaces are the namespaces that the scenario has created. Steps work in the first.
	Namespaces []string
	// Cluster is the cluster that was created last, which steps call "the cluster". It is nil before that.
	Cluster *Cluster
	// Clusters are all the clusters of the scenario, in the order of their creation.
	Clusters []*Cluster
	// HostPathNodes are the nodes on which a cluster may keep its data in the scenario's scratch directory.
	HostPathNodes []string
	// MoreEvidence lets a subject add its own kinds of object to the evidence of a failure.
	MoreEvidence []func() []evidence.Selection

	// Faults maps the name of each fault in effect to the function that ends it. Those that no step ends are ended before
	// the promises are checked.
	Faults map[string]func() error
	// AllowNoTarget lets a step pass if its fault finds nothing to act on.
	AllowNoTarget bool
	// StopAfterLoss skips the remaining steps once DataLost is set.
	StopAfterLoss bool
	// DataLost is set when the cluster has settled on a loss of data that no promise covers.
	DataLost bool

	taken         []Taken
	states        map[reflect.Type]any
	cleanups      []func(context.Context) error
	localCleanups []func() error
}

// State returns the scene's one value of type T, which starts as the zero value. A subject keeps the state of its steps in
// a type of its own, so that no other package can reach it. Call it only from a step, since it takes no lock.
func State[T any](s *Scene) *T {
	key := reflect.TypeFor[T]()
	if s.states[key] == nil {
		s.states[key] = new(T)
	}
	return s.states[key].(*T)
}

// Open connects the scene to a world, starts recording, and creates the scenario's namespace. A scene that fails to open
// must still be closed.
func (s *Scene) Open(ctx context.Context, w world.World) (err error) {
	*s = Scene{Ctx: ctx, World: w, Pace: w.Pace(), Measure: load.Measure, Faults: map[string]func() error{}, states: map[reflect.Type]any{}}
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return err
	}
	kube, err := client.NewWithWatch(w.Config(), client.Options{Scheme: scheme})
	if err != nil {
		return err
	}
	if s.Core, err = kubernetes.NewForConfig(w.Config()); err != nil {
		return err
	}
	if err := s.startRecording(kube); err != nil {
		return err
	}
	_, err = s.NewNamespace(metav1.ObjectMeta{GenerateName: "holdfast-", Labels: map[string]string{PodSecurity: "restricted"}})
	return err
}

// AddCleanup registers the removal of something that a step has made outside the scenario's namespaces. Clean-ups run in
// reverse order, and only in a world that outlives the scenario.
func (s *Scene) AddCleanup(remove func(context.Context) error) {
	s.cleanups = append(s.cleanups, remove)
}

// AddLocalCleanup registers the removal of a file on the machine that runs the scenario. It runs in every world.
func (s *Scene) AddLocalCleanup(remove func() error) {
	s.localCleanups = append(s.localCleanups, remove)
}

// PodSecurity is the label that sets the Pod Security level which a namespace enforces.
const PodSecurity = "pod-security.kubernetes.io/enforce"

// Namespace returns the namespace in which steps create their objects.
func (s *Scene) Namespace() string { return s.Namespaces[0] }

// Unique returns the real name of a cluster-scoped object that a feature calls name. The namespace is its prefix, so that
// scenarios can share one Kubernetes cluster.
func (s *Scene) Unique(name string) string { return s.Namespace() + "-" + name }

// Close ends the faults and, in a world that outlives the scenario, removes what the scenario has made.
func (s *Scene) Close(ctx context.Context) error {
	if s.Recorder != nil {
		s.Recorder.Stop()
	}
	for _, c := range s.Clusters {
		c.close()
	}
	s.Ctx = ctx
	errs := []error{s.EndFaults()}
	for _, remove := range s.localCleanups {
		errs = append(errs, remove())
	}
	if !s.World.Shared() || s.Kube == nil {
		return errors.Join(errs...)
	}
	for _, name := range s.Namespaces {
		errs = append(errs, s.removeNamespace(name))
	}
	for _, remove := range slices.Backward(s.cleanups) {
		errs = append(errs, client.IgnoreNotFound(remove(ctx)))
	}
	return errors.Join(errs...)
}

// Merge applies a JSON merge patch to an object.
func (s *Scene) Merge(o client.Object, patch string) error {
	return s.Kube.Patch(s.Ctx, o, client.RawPatch(client.Merge.Type(), []byte(patch)))
}

// Scratch returns the path of the scenario's own directory on every node.
func (s *Scene) Scratch() string { return path.Join(world.LocalRoot, s.Namespace()) }
