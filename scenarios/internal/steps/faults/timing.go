package faults

import (
	"context"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/promises"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

func timingSteps() []step.Step {
	speed := step.New(`time runs ([1-9]|10) times as fast as on a real cluster`, `time runs 4 times as fast as on a real cluster`, func(*scene.Scene, int) error { return nil }, world.Staging)
	speed.Prepare = func(setup *world.Setup, args []string) { setup.Speed, _ = strconv.Atoi(args[0]) }
	return append(step.Topic("Composing faults", false, speed,
		step.New(`a step waits at most ([1-9]\d{0,3}) seconds?`, `a step waits at most 60 seconds`, func(s *scene.Scene, seconds int) error {
			s.Pace.Timeout = time.Duration(seconds) * time.Second
			return nil
		}),
		step.New(`a fault that finds no target is passed over`, `a fault that finds no target is passed over`, func(s *scene.Scene) error {
			s.AllowNoTarget = true
			return nil
		}),
		step.New(`no step follows a loss that the promises do not cover`, `no step follows a loss that the promises do not cover`, func(s *scene.Scene) error {
			s.StopAfterLoss = true
			return nil
		}),
		step.New(`(\d{1,6}) ms pass`, `300 ms pass`, func(s *scene.Scene, ms int) error { return sleepUntil(s, ms, func() bool { return false }) }),
		step.New(`every fault ends`, `every fault ends`, (*scene.Scene).EndFaults),
	), step.Topic("Composing faults", true,
		step.New(`the operator is given (\d{1,6}) ms to make (\d+) more writes?`, `the operator is given 500 ms to make 3 more writes`, awaitWrites, world.Staging),
		step.New(`the faults end, and the cluster settles`, `the faults end, and the cluster settles`, promises.Settle),
		step.New(`the cluster is created again as it last was`, `the cluster is created again as it last was`, createAgain),
	)...)
}

// sleepUntil waits for ms milliseconds, or until enough returns true.
func sleepUntil(s *scene.Scene, ms int, enough func() bool) error {
	// Running out of time is the normal end, so only an interrupt is an error.
	_ = wait.PollUntilContextTimeout(s.Ctx, s.Pace.Poll, time.Duration(ms)*time.Millisecond, true, func(context.Context) (bool, error) { return enough(), nil })
	return s.Ctx.Err()
}

// awaitWrites waits until the operator has made the given number of further writes, or for ms milliseconds at most.
// Counting writes puts the next Gherkin step in the middle of the operator's work on a machine of any speed.
func awaitWrites(s *scene.Scene, ms, writes int) error {
	wanted := len(s.World.Journal()) + writes
	return sleepUntil(s, ms, func() bool { return len(s.World.Journal()) >= wanted })
}

// deletedCluster waits until the recorder has seen the EtcdCluster's deletion, and returns its last state.
func deletedCluster(s *scene.Scene) (cluster *v1alpha1.EtcdCluster, err error) {
	err = s.Eventually("the cluster to have been deleted", func() error {
		var deleted bool
		cluster, deleted = s.Cluster.Record.Latest()
		return scene.Expect(deleted, "it has not")
	})
	return cluster, err
}

// createAgain creates the deleted EtcdCluster again with its last spec. The scenario treats it as the same cluster,
// which must keep its keys and its cluster ID.
func createAgain(s *scene.Scene) error {
	cluster, err := deletedCluster(s)
	if err != nil {
		return err
	}
	spec, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&cluster.Spec)
	if err != nil {
		return err
	}
	object := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	object.SetGroupVersionKind(scene.ClusterKind)
	object.SetNamespace(s.Cluster.Key.Namespace)
	object.SetName(s.Cluster.Key.Name)
	return s.Kube.Create(s.Ctx, object)
}
