package faults

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/history"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps/kubectl"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// faultSteps returns the Gherkin steps that inject faults into members, nodes, volumes and the network. They do not
// wait for a fault to be noticed. A lasting fault is ended by the step "every fault ends".
func faultSteps() []step.Step {
	const network, staging = world.Network, world.Staging
	return slices.Concat(step.Topic("Faults of members and nodes", true,
		step.New(step.Pods+` hangs?`, `pod "demo-1" hangs`, hangPods, world.NodeAccess),
		step.New(step.Pods+` (?:is|are) evicted if the budget allows`, `pod "demo-1" is evicted if the budget allows`, evictIfAllowed),
		step.New(`the node of pod `+step.Name+` is lost for good(, and removed)?`, `the node of pod "demo-1" is lost for good`, loseNode, world.NodePower),
		step.New(`the members of that node are replaced on request`, `the members of that node are replaced on request`, replaceLostNodeMembers, world.NodePower),
	), step.Topic("Faults of volumes", true,
		step.New(`the volumes of pods `+step.Name+` and `+step.Name+` are swapped`, `the volumes of pods "demo-0" and "demo-1" are swapped`, swapVolumes, staging),
		step.New(`the volume of `+step.Pods+` is full for a while`, `the volume of pod "demo-1" is full for a while`, fillTemporarily, staging),
	), step.Topic("Faults of volumes", false,
		step.New(`provisioning (hangs|fails)`, `provisioning fails`, func(s *scene.Scene, how string) error {
			return addUnnamedFault(s, s.World.HinderProvisioning(how == "fails"))
		}, staging),
	), step.Topic("Faults of the network", true,
		step.New(step.Pods+` (?:is|are) cut off from the other members`, `the leader is cut off from the other members`, isolatePods, network),
		step.New(`the network splits `+step.Texts+` from `+step.Texts, `the network splits "demo-0" and "demo-1" from "demo-2"`, splitNetwork, network),
		step.New(`the links? (?:of|from) pod `+step.Name+`(?: to pod `+step.Name+`)? (?:is|are) delayed by (\d{1,5}) ms`, `the link from pod "demo-0" to pod "demo-1" is delayed by 50 ms`, delayLinks, network),
		step.New(`the names of pod `+step.Name+` keep resolving to its present address`, `the names of pod "demo-1" keep resolving to its present address`, func(s *scene.Scene, pod string) error {
			s.Cluster.Inject(pod, recorder.Disturbed)
			return addUnnamedFault(s, s.World.StaleDNS(s.Cluster.Key.Namespace, pod))
		}, network),
	))
}

func hangPods(s *scene.Scene, phrase string) error {
	picked, err := selectPods(s, phrase)
	if err != nil {
		return err
	}
	picked, err = signalPods(s, picked, syscall.SIGSTOP)
	// Ignore errors from SIGCONT, since the container may be killed before the fault ends, leaving no process to
	// resume.
	return errors.Join(err, addUnnamedFault(s, func() { _, _ = signalPods(s, picked, syscall.SIGCONT) }))
}

// evictIfAllowed evicts those of the pods that the PodDisruptionBudget allows, and leaves the others. A later check
// verifies that no eviction broke quorum.
func evictIfAllowed(s *scene.Scene, phrase string) error {
	return EachPod(s, phrase, func(pod *corev1.Pod) error {
		err := evict(s, pod, metav1.DryRunAll)
		if err == nil {
			s.Cluster.InjectDeletion(pod)
			err = evict(s, pod)
		}
		if apierrors.IsTooManyRequests(err) || apierrors.IsConflict(err) {
			return nil
		}
		return client.IgnoreNotFound(err)
	})
}

// injectOnNode records a fault for every member that runs on the same node as the named pod, and returns the node's name.
func injectOnNode(s *scene.Scene, name string, effect recorder.Effect) (string, error) {
	all, err := s.Cluster.Pods()
	if err != nil {
		return "", err
	}
	node := all[name].Spec.NodeName
	if node == "" {
		return "", scene.NoTargetError{Err: fmt.Errorf("no node has a pod %s", name)}
	}
	for _, other := range slices.Sorted(maps.Keys(all)) {
		if pod := all[other]; pod.Spec.NodeName == node {
			if s.Cluster.Inject(other, effect); effect == recorder.NodeLost {
				s.Recorder.MarkOwnDeletion(&pod)
			}
		}
	}
	return node, nil
}

func loseNode(s *scene.Scene, name, removed string) error {
	node, err := injectOnNode(s, name, recorder.NodeLost)
	if err == nil {
		err = s.World.SetPower(s.Ctx, node, false)
	}
	if err != nil || removed == "" {
		return err
	}
	return s.Kube.Delete(s.Ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node}})
}

// replaceLostNodeMembers runs `kubectl holdfast replace` for each member whose node was lost, as status advises. It
// returns a [scene.NoTargetError] if no node was lost, or if quorum was lost with it.
func replaceLostNodeMembers(s *scene.Scene) error {
	h, cluster := s.Cluster.Recorded()
	pods := history.OnLostNodes(cluster)
	if len(pods) == 0 || history.MajorityLost(h, cluster) {
		return scene.NoTargetError{Err: errors.New("no node was lost, or quorum went with it")}
	}
	for _, pod := range pods {
		err := s.Eventually("the replacement of "+pod, func() error { return errors.Join(kubectl.Run(s, "replace "+pod+" --yes", ""), kubectl.LastError(s)) })
		if err != nil {
			return err
		}
	}
	return nil
}

func swapVolumes(s *scene.Scene, first, second string) error {
	picked, err := WhileFrozen(s, fmt.Sprintf("pods %q and %q", first, second), func(*corev1.Pod, world.Disk) error { return nil })
	if err == nil && (len(picked) < 2 || first == second) {
		err = scene.NoTargetError{Err: errors.New("a swap takes two pods that run")}
	}
	if err != nil {
		_, _ = signalPods(s, picked, syscall.SIGCONT)
		return err
	}
	s.Cluster.Inject(first, recorder.Destroyed)
	s.Cluster.Inject(second, recorder.Destroyed)
	if err := errors.Join(s.World.SwapDisks(picked[0], picked[1]), s.ListVolumes(first, second)); err != nil {
		return errors.Join(scene.NoTargetError{Err: err}, Kill(s, picked...))
	}
	return Kill(s, picked...)
}

func fillTemporarily(s *scene.Scene, phrase string) error {
	return EachPod(s, phrase, func(pod *corev1.Pod) error {
		volume, err := s.VolumeOf("etcd-data-" + pod.Name)
		if err != nil {
			return scene.NoTargetError{Err: err}
		}
		undo, err := s.World.Occupy(volume.Name)
		if err != nil {
			return scene.NoTargetError{Err: err}
		}
		return addUnnamedFault(s, undo)
	})
}

func isolatePods(s *scene.Scene, phrase string) error {
	return EachPod(s, phrase, func(pod *corev1.Pod) error {
		end, heal := s.Cluster.Inject(pod.Name, recorder.Isolated), s.World.CutLink(pod.Namespace, pod.Name, "")
		return addUnnamedFault(s, func() {
			end()
			heal()
		})
	})
}

func splitNetwork(s *scene.Scene, these, those string) (err error) {
	for _, pod := range step.Quoted(these) {
		for _, peer := range step.Quoted(those) {
			s.Cluster.Inject(pod, recorder.Disturbed)
			s.Cluster.Inject(peer, recorder.Disturbed)
			err = errors.Join(err, addUnnamedFault(s, s.World.CutLink(s.Cluster.Key.Namespace, pod, peer)))
		}
	}
	return err
}

func delayLinks(s *scene.Scene, pod, peer string, ms int) error {
	s.Cluster.Inject(pod, recorder.Disturbed)
	return addUnnamedFault(s, s.World.DelayLink(s.Cluster.Key.Namespace, pod, peer, time.Duration(ms)*time.Millisecond))
}
