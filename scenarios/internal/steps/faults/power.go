package faults

import (
	"errors"
	"sync"
	"syscall"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

const faultPower = "a node has no power"

func powerSteps() []step.Step {
	return step.Topic("Power and disks", true,
		step.New(`the node of pod `+step.Name+` loses power`, `the node of pod "demo-1" loses power`, cutOneNode, world.NodePower),
		step.New(`every node loses power`, `every node loses power`, cutEveryNode, world.NodePower),
		step.New(`(?:the node comes|the nodes come) back`, `the node comes back`, func(s *scene.Scene) error { return s.EndFault(faultPower) }, world.NodePower),
		step.New(`writes to the volume of `+step.Pods+` fail with (ENOSPC|EIO)`, `writes to the volume of pod "demo-1" fail with EIO`, failWrites, world.FailingWrites),
	)
}

func cutOneNode(s *scene.Scene, name string) error {
	node, err := injectOnNode(s, name, recorder.Disturbed)
	if err != nil {
		return err
	}
	return cutPower(s, node)
}

func cutEveryNode(s *scene.Scene) error {
	if err := s.World.CheckPowerCuts(); err != nil {
		return scene.NoTargetError{Err: err}
	}
	var list corev1.NodeList
	if err := s.Kube.List(s.Ctx, &list); err != nil {
		return err
	}
	for _, c := range s.Clusters {
		for _, pod := range c.Record.Pods() {
			c.Inject(pod.Name, recorder.Disturbed)
		}
	}
	var nodes []string
	for _, node := range list.Items {
		nodes = append(nodes, node.Name)
	}
	return cutPower(s, nodes...)
}

func cutPower(s *scene.Scene, nodes ...string) error {
	setPower := func(on bool) error {
		errs := make([]error, len(nodes))
		var switching sync.WaitGroup
		for i, node := range nodes {
			switching.Go(func() { errs[i] = s.World.SetPower(s.Ctx, node, on) })
		}
		switching.Wait()
		return errors.Join(errs...)
	}
	earlier := s.Faults[faultPower]
	s.Faults[faultPower] = func() (err error) {
		if earlier != nil {
			err = earlier()
		}
		return errors.Join(err, setPower(true))
	}
	return setPower(false)
}

func failWrites(s *scene.Scene, phrase, errno string) error {
	return EachPod(s, phrase, func(pod *corev1.Pod) error {
		undo, err := s.World.FailWrites(pod, map[string]syscall.Errno{"ENOSPC": syscall.ENOSPC, "EIO": syscall.EIO}[errno])
		if err != nil {
			return scene.NoTargetError{Err: err}
		}
		return addUnnamedFault(s, undo)
	})
}
