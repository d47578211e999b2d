package steps

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// missedError is a fault that found nothing to strike, such as a pod that is between two lives.
type missedError struct{ error }

func (e missedError) Unwrap() error { return e.error }

// stuckError is a cluster that did not settle, with the summary of its status.
type stuckError struct {
	error
	summary string
}

func (e stuckError) Unwrap() error { return e.error }

func trialSteps() []Step {
	speed := step(`time runs ([1-9]|10) times as fast as on a real cluster`, `time runs 4 times as fast as on a real cluster`, func(*Scene, int) error { return nil }, world.Staging)
	speed.Prepare = func(setup *world.Setup, args []string) { setup.Speed, _ = strconv.Atoi(args[0]) }
	return append(topic("Composing faults", false, speed,
		step(`a step waits at most ([1-9]\d{0,3}) seconds?`, `a step waits at most 60 seconds`, func(s *Scene, seconds int) error {
			s.pace.Timeout = time.Duration(seconds) * time.Second
			return nil
		}),
		step(`a fault that finds no target is passed over`, `a fault that finds no target is passed over`, func(s *Scene) error {
			s.lenient = true
			return nil
		}),
		step(`no step follows a loss that the promises do not cover`, `no step follows a loss that the promises do not cover`, func(s *Scene) error {
			s.endsAtLoss = true
			return nil
		}),
		step(`(\d{1,6}) ms pass`, `300 ms pass`, func(s *Scene, ms int) error { return s.pass(ms, func() bool { return false }) }),
		step(`every fault ends`, `every fault ends`, (*Scene).endFaults),
	), topic("Composing faults", true,
		step(`the operator is given (\d{1,6}) ms to make (\d+) more writes?`, `the operator is given 500 ms to make 3 more writes`, (*Scene).awaitWrites, world.Staging),
		step(`the faults end, and the cluster settles`, `the faults end, and the cluster settles`, (*Scene).settle),
		step(`the cluster is created again as it last was`, `the cluster is created again as it last was`, (*Scene).createAgain),
	)...)
}

// pass lets time pass, unless there is enough of something sooner.
func (s *Scene) pass(ms int, enough func() bool) error {
	for end := time.After(time.Duration(ms) * time.Millisecond); !enough(); {
		select {
		case <-s.ctx.Done():
			return s.ctx.Err()
		case <-end:
			return nil
		case <-time.After(s.pace.Poll):
		}
	}
	return nil
}

// awaitWrites puts the next step in the middle of the operator's work, however fast the machine is.
func (s *Scene) awaitWrites(ms, writes int) error {
	wanted := len(s.world.Journal()) + writes
	return s.pass(ms, func() bool { return len(s.world.Journal()) >= wanted })
}

// settle demands the spec and every key, unless the faults were more than the promises cover. Then it also takes
// an honest report of the loss.
func (s *Scene) settle() error {
	c := s.it
	if err := errors.Join(s.endFaults(), c.witness.judge()); err != nil {
		return err
	}
	cluster, err := s.read(c)
	switch {
	case apierrors.IsNotFound(err) || err == nil && cluster.DeletionTimestamp != nil:
		err = s.settleDeletion()
	case err != nil:
		return err
	case !c.witness.forfeit().IsZero():
		s.lost = true
		_, err := s.convergence(c)
		return err
	case len(c.witness.struck(stranded)) > 0 && c.witness.exceeded():
		s.lost = true
		err = s.condition(v1alpha1.ConditionQuorumLost, "True", "", "")
	default:
		if err = s.becomesReady(); err == nil {
			c.witness.settled = time.Now()
			return errors.Join(s.durable(c), s.backupsSettle(c))
		}
		if errors.Is(err, errDataLost) && c.witness.exceeded() {
			s.lost = true
			return s.condition(v1alpha1.ConditionReady, "False", "DataLost", "")
		}
	}
	if err == nil || errors.Is(err, errOneHistory) {
		return err
	}
	if breach := c.witness.judge(); breach != nil {
		return breach
	}
	return stuckError{fmt.Errorf("%w: %w", errConvergence, err), c.witness.summary()}
}

// deletedCluster has the spec that the cluster was deleted with.
func (s *Scene) deletedCluster() (cluster *v1alpha1.EtcdCluster, err error) {
	err = s.eventually("the cluster to have been deleted", func() error {
		var deleted bool
		cluster, deleted = s.it.witness.latest()
		return expect(deleted, "it has not")
	})
	return cluster, err
}

func (s *Scene) settleDeletion() error {
	cluster, err := s.deletedCluster()
	if err != nil {
		return err
	}
	storage := cluster.Spec.Storage
	switch {
	case storage == nil || storage.VolumeSize == nil || storage.DeletionPolicy == v1alpha1.DeletionDelete:
		return s.nothingLeft("")
	case storage.DeletionPolicy == v1alpha1.DeletionRetain:
		return s.nothingLeft("but its claims")
	}
	return s.eventually("the deletion to finish, or to be reported as blocked", func() error {
		now, err := s.read(s.it)
		if apierrors.IsNotFound(err) || meta.IsStatusConditionTrue(now.Status.Conditions, v1alpha1.ConditionDeletionBlocked) {
			return nil
		}
		return errors.Join(err, errors.New(describe(now.Status.Conditions)))
	})
}

// createAgain is for the same history, with the spec that it had come to.
func (s *Scene) createAgain() error {
	cluster, err := s.deletedCluster()
	if err != nil {
		return err
	}
	spec, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&cluster.Spec)
	if err != nil {
		return err
	}
	object := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	object.SetGroupVersionKind(clusterKind)
	object.SetNamespace(s.it.key.Namespace)
	object.SetName(s.it.key.Name)
	return s.kube.Create(s.ctx, object)
}
