package faults

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// IdentityFile is the file in a member's directory that says to which cluster and member the data belongs.
const IdentityFile = "identity.json"

// DatabaseFile is the path of etcd's database in a member's directory.
const DatabaseFile = "data/member/snap/db"

// WhileFrozen sends SIGSTOP to etcd in the pods that phrase names (see [step.Pods]), and then calls change with each
// pod's data directory. It returns the stopped pods, which the caller must resume or kill.
func WhileFrozen(s *scene.Scene, phrase string, change func(*corev1.Pod, world.Disk) error) ([]*corev1.Pod, error) {
	picked, err := selectPods(s, phrase)
	if err != nil {
		return nil, err
	}
	if picked, err = signalPods(s, picked, syscall.SIGSTOP); err != nil {
		return picked, err
	}
	for _, pod := range picked {
		disk, err := s.World.MemberDisk(s.Ctx, pod)
		if err == nil {
			err = change(pod, disk)
		}
		if err != nil {
			return picked, scene.NoTargetError{Err: err}
		}
	}
	return picked, nil
}

// ResumePods lets etcd continue in pods that [WhileFrozen] has stopped.
func ResumePods(s *scene.Scene, picked []*corev1.Pod) error {
	_, err := signalPods(s, picked, syscall.SIGCONT)
	return err
}

// addUnnamedFault registers undo to run when all faults are ended, for a fault that no Gherkin step ends by name. It
// always returns nil, so that callers can use it in a return statement.
func addUnnamedFault(s *scene.Scene, undo func()) error {
	s.AddFault("some fault lasts", undo)
	return nil
}

// signalPods sends a signal to etcd in each pod, and returns the pods that it reached. It fails if it misses any pod
// or, when s.AllowNoTarget is set, only if it misses all.
func signalPods(s *scene.Scene, picked []*corev1.Pod, signal syscall.Signal) (reached []*corev1.Pod, err error) {
	for _, pod := range picked {
		if failed := s.World.Signal(s.Ctx, pod, signal); failed != nil {
			err = scene.NoTargetError{Err: failed}
		} else {
			reached = append(reached, pod)
		}
	}
	if s.AllowNoTarget && len(reached) > 0 {
		return reached, nil
	}
	return reached, err
}

// EachPod calls do for each pod that phrase names (see [step.Pods]), and stops at the first error. It records a fault
// for each of those pods, so that the operator is not blamed if they go down.
func EachPod(s *scene.Scene, phrase string, do func(*corev1.Pod) error) error {
	picked, err := selectPods(s, phrase)
	for _, pod := range picked {
		if err == nil {
			err = do(pod)
		}
	}
	return err
}

// Kill sends SIGKILL to etcd in the pods. It waits until the kubelet has noticed, so that no later Gherkin step
// mistakes the old container's status for the new one's.
func Kill(s *scene.Scene, picked ...*corev1.Pod) error {
	picked, err := signalPods(s, picked, syscall.SIGKILL)
	if err != nil {
		return err
	}
	return s.Eventually("the kubelet to notice the kill", func() error {
		for _, pod := range picked {
			now, err := s.Cluster.Pod(pod.Name)
			if err == nil && now.UID == pod.UID && recorder.Running(now) && recorder.Restarts(now) == recorder.Restarts(pod) {
				return fmt.Errorf("%s counts as running", pod.Name)
			}
		}
		return nil
	})
}

// findLeader returns the name of the etcd leader's pod. If there is no leader it waits for an election or, when
// s.AllowNoTarget is set, returns a [scene.NoTargetError].
func findLeader(s *scene.Scene) (string, error) {
	if !s.AllowNoTarget {
		v, err := s.Cluster.AnyView()
		return v.Leader, err
	}
	for _, pod := range s.Cluster.EveryPod() {
		ctx, cancel := context.WithTimeout(s.Ctx, s.Pace.Quiet)
		v, err := s.Cluster.Members.View(ctx, pod)
		if cancel(); err == nil && v.Leader != "" {
			return v.Leader, nil
		}
	}
	return "", scene.NoTargetError{Err: errors.New("the cluster has no leader")}
}

// selectPods returns the pods that phrase names, such as `the leader` (see [step.Pods]). It records a fault for each,
// so use it only when about to inject one.
func selectPods(s *scene.Scene, phrase string) ([]*corev1.Pod, error) {
	names := step.Quoted(phrase)
	switch phrase {
	case "every pod":
		all, err := s.Cluster.Pods()
		if err != nil {
			return nil, err
		}
		names = slices.Sorted(maps.Keys(all))
	case "the leader":
		leader, err := findLeader(s)
		if err != nil {
			return nil, err
		}
		names = []string{leader}
	}
	var picked []*corev1.Pod
	for _, name := range names {
		pod, err := s.Cluster.Pod(name)
		// Skip a pod that is gone, since the operator may have deleted it after the pods were listed.
		if (s.AllowNoTarget || phrase == "every pod") && apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		s.Cluster.Inject(name, recorder.Disturbed)
		picked = append(picked, pod)
	}
	if len(picked) == 0 {
		return nil, scene.NoTargetError{Err: errors.New("the cluster has no such pod")}
	}
	return picked, nil
}
