// Package steps is the vocabulary of the features, and the promises that are checked in every scenario.
package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

const podSecurity = "pod-security.kubernetes.io/enforce"

// Scene is the state of one scenario.
type Scene struct {
	ctx   context.Context
	world world.World
	pace  world.Pace
	kube  client.WithWatch
	core  kubernetes.Interface

	// namespaces are the scenario's own. The first also makes the names of cluster-wide objects unique.
	namespaces []string
	// it is "the cluster" of a step: the one that was created last.
	it       *subject
	subjects []*subject
	// faults end when a step says so, or else before the promises are checked.
	faults   map[string]func() error
	overlaps overlaps
	// litter is what the scenario has made outside its namespaces.
	litter []func(context.Context) error
	// lenient lets a fault miss.
	lenient bool
	// endsAtLoss drops the steps that follow once lost is true: the cluster has settled on a loss that no promise covers.
	endsAtLoss, lost bool
	taken            []Taken

	classes map[string]string
	volumes volumeScene
	staged  stagedScene
	saved   []client.Object
	plugin  pluginRun
	backups backupScene
	noted   tlsScene
}

// Open gives a scene its world and its namespace. A scene that fails to open must still be closed.
func (s *Scene) Open(ctx context.Context, w world.World) (err error) {
	*s = Scene{ctx: ctx, world: w, pace: w.Pace(), faults: map[string]func() error{}, classes: map[string]string{}}
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return err
	}
	if s.kube, err = client.NewWithWatch(w.Config(), client.Options{Scheme: scheme}); err != nil {
		return err
	}
	if s.core, err = kubernetes.NewForConfig(w.Config()); err != nil {
		return err
	}
	_, err = s.newNamespace(metav1.ObjectMeta{GenerateName: "holdfast-", Labels: map[string]string{podSecurity: "restricted"}})
	return err
}

func (s *Scene) newNamespace(meta metav1.ObjectMeta) (string, error) {
	namespace := &corev1.Namespace{ObjectMeta: meta}
	if err := s.kube.Create(s.ctx, namespace); err != nil {
		return "", err
	}
	if !slices.Contains(s.namespaces, namespace.Name) {
		s.namespaces = append(s.namespaces, namespace.Name)
	}
	return namespace.Name, nil
}

func (s *Scene) namespace() string { return s.namespaces[0] }

// unique is the real name of something cluster-wide that a feature calls name.
func (s *Scene) unique(name string) string { return s.namespace() + "-" + name }

// Close ends the faults and, in a world that outlives the scenario, removes what the scenario has made.
func (s *Scene) Close(ctx context.Context) error {
	s.ctx = ctx
	errs := []error{s.endFaults()}
	for _, c := range s.subjects {
		c.close()
	}
	if !s.world.Shared() || s.kube == nil {
		return errors.Join(errs...)
	}
	for _, name := range s.namespaces {
		errs = append(errs, s.removeNamespace(name))
	}
	for _, remove := range slices.Backward(s.litter) {
		errs = append(errs, client.IgnoreNotFound(remove(ctx)))
	}
	return errors.Join(errs...)
}

// removeNamespace first tells the operator to keep nothing, so that no retained volume can block it.
func (s *Scene) removeNamespace(name string) error {
	if err := s.kube.Delete(s.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
		return err
	}
	var clusters v1alpha1.EtcdClusterList
	if err := s.kube.List(s.ctx, &clusters, client.InNamespace(name)); err != nil {
		return err
	}
	for _, c := range clusters.Items {
		if c.Spec.Storage != nil {
			if err := s.merge(&c, `{"spec":{"storage":{"deletionPolicy":"Delete"}}}`); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return s.eventually("the clusters of namespace "+name+" to go", func() error {
		if err := s.kube.List(s.ctx, &clusters, client.InNamespace(name)); err != nil {
			return err
		}
		return expect(len(clusters.Items) == 0, "%d are left", len(clusters.Items))
	})
}

func (s *Scene) merge(o client.Object, patch string) error {
	return s.kube.Patch(s.ctx, o, client.RawPatch(client.Merge.Type(), []byte(patch)))
}

func (s *Scene) endFault(name string) error {
	undo := s.faults[name]
	if undo == nil {
		return fmt.Errorf("no earlier step has brought about this: %s", name)
	}
	delete(s.faults, name)
	return undo()
}

func (s *Scene) endFaults() error {
	var errs []error
	for name := range s.faults {
		errs = append(errs, s.endFault(name))
	}
	return errors.Join(errs...)
}

func (s *Scene) addFault(name string, undo func()) {
	earlier := s.faults[name]
	s.faults[name] = func() error {
		if undo(); earlier != nil {
			return earlier()
		}
		return nil
	}
}

// finalError ends a wait, since waiting cannot mend it.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// eventually waits for a check to pass. If it never does, the error has what was expected and what was last found. It is
// also [ErrInconclusive] if the machine was too busy to wake this wait on time.
func (s *Scene) eventually(expected string, check func() error) error {
	deadline := time.Now().Add(s.pace.Timeout)
	var meant, slept time.Duration
	for pause := s.pace.Poll; ; pause = min(pause+pause/16, 10*s.pace.Poll) {
		err := check()
		if err == nil {
			return nil
		}
		if _, final := errors.AsType[finalError](err); final || time.Now().After(deadline) {
			if !final && slept > 2*meant {
				err = fmt.Errorf("%w\n%w: the machine is too busy for a time-out to mean anything", err, ErrInconclusive)
			}
			return fmt.Errorf("expected %s\nfound: %w", expected, err)
		}
		began := time.Now()
		select {
		case <-s.ctx.Done():
			return s.ctx.Err()
		case <-time.After(pause):
			meant, slept = meant+pause, slept+time.Since(began)
		}
	}
}

// consistently is the only way to see that something does not happen: the check must hold for a while.
func (s *Scene) consistently(expected string, d time.Duration, check func() error) error {
	end := time.Now().Add(d)
	return s.eventually(expected, func() error {
		if err := check(); err != nil {
			return finalError{err}
		}
		return expect(time.Now().After(end), "time has not passed")
	})
}

func expect(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// quoted picks the texts in double quotes out of a list such as `"a", "b" and "c"`.
func quoted(list string) []string {
	var texts []string
	for i, part := range strings.Split(list, `"`) {
		if i%2 == 1 {
			texts = append(texts, part)
		}
	}
	return texts
}

func mentions(text, list string) error {
	for _, wanted := range quoted(list) {
		if !strings.Contains(text, wanted) {
			return fmt.Errorf("no %q in: %s", wanted, text)
		}
	}
	return nil
}
