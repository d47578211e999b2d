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

const IdentityFile = "identity.json"

const DatabaseFile = "data/member/snap/db"

// WhileFrozen changes the volumes of pods while their processes stand still. It returns the pods that it has frozen.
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

func ResumePods(s *scene.Scene, picked []*corev1.Pod) error {
	_, err := signalPods(s, picked, syscall.SIGCONT)
	return err
}

// addUnnamedFault takes note of a fault that no step ends by name.
func addUnnamedFault(s *scene.Scene, undo func()) error {
	s.AddFault("some fault lasts", undo)
	return nil
}

// signalPods returns the pods that it has reached. Unless faults may miss, that must be all of them.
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

func EachPod(s *scene.Scene, phrase string, do func(*corev1.Pod) error) error {
	picked, err := selectPods(s, phrase)
	for _, pod := range picked {
		if err == nil {
			err = do(pod)
		}
	}
	return err
}

// Kill returns once the kubelet has noticed, so that no later step takes the old process's status for the new one's.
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

// findLeader waits for there to be one, unless faults may miss.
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

// selectPods reads a phrase that matches the pattern pods. It is for faults, so it counts the pods as disturbed.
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
		// The operator may have deleted one of every pod since they were listed.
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
