package bucket

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/traffic"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

func writerSteps() []step.Step {
	return step.Topic(topic, true,
		step.New(`the continuous backup has caught up`, `the continuous backup has caught up`, caughtUp),
		step.New(`a second writer of the continuous backup runs`, `a second writer of the continuous backup runs`, secondWriter),
		step.New(`the pod of the continuous backup is killed`, `the pod of the continuous backup is killed`, killWriter, world.NodeAccess),
		step.New(`the pod of the continuous backup is deleted`, `the pod of the continuous backup is deleted`, deleteWriter),
		step.New(`the continuous backup is cut off from the members`, `the continuous backup is cut off from the members`, isolateWriter, world.Network),
		step.New(`the continuous backup has no pod`, `the continuous backup has no pod`, noWriter),
	)
}

// ask runs f against the members in turn, until one has answered.
func ask(s *scene.Scene, expected string, f func(context.Context, traffic.Member) error) error {
	return s.Eventually(expected, func() (all error) {
		for _, pod := range s.Cluster.EveryPod() {
			err := s.Cluster.Members.Call(s.Ctx, pod, f)
			if err == nil {
				return nil
			}
			all = errors.Join(all, err)
		}
		return all
	})
}

func presentRevision(s *scene.Scene) (revision int64, err error) {
	err = ask(s, "etcd's revision", func(ctx context.Context, etcd traffic.Member) error {
		answer, err := etcd.Range(ctx, &pb.RangeRequest{Key: []byte{0}})
		revision = answer.GetHeader().GetRevision()
		return err
	})
	return revision, err
}

// caughtUp waits until status offers the revision that etcd had when the step began.
func caughtUp(s *scene.Scene) error {
	revision, err := presentRevision(s)
	if err != nil {
		return err
	}
	return s.Cluster.AwaitStatus(fmt.Sprint("continuous backup to reach revision ", revision), func(c *v1alpha1.EtcdCluster) error {
		return scene.Expect(c.Status.Backup != nil && c.Status.Backup.LatestRevision >= revision, "status.backup is %+v", c.Status.Backup)
	})
}

func writerPods(s *scene.Scene) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := s.Kube.List(s.Ctx, &pods, client.InNamespace(s.Cluster.Key.Namespace), client.MatchingLabels{"app.kubernetes.io/component": "follow"})
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return !strings.HasPrefix(pod.Name, s.Cluster.Key.Name+"-follow-") }), err
}

func noWriter(s *scene.Scene) error {
	return s.Eventually("no pod of the continuous backup", func() error {
		pods, err := writerPods(s)
		return errors.Join(err, scene.Expect(len(pods) == 0, "%d", len(pods)))
	})
}

// writerPod returns the running pod of the cluster's continuous backup. It waits for one, unless the scenario passes over
// faults that find no target.
func writerPod(s *scene.Scene) (found *corev1.Pod, err error) {
	find := func() error {
		pods, err := writerPods(s)
		if err != nil {
			return err
		}
		for _, pod := range pods {
			if pod.DeletionTimestamp == nil && recorder.Running(&pod) {
				found = &pod
				return nil
			}
		}
		return scene.NoTargetError{Err: errors.New("no pod of the continuous backup runs")}
	}
	if s.AllowNoTarget {
		err = find()
	} else {
		err = s.Eventually("a pod of the continuous backup", find)
	}
	return found, err
}

// secondWriter copies the pod without its labels and its owner. It stands for one on a node that has been given up for
// lost, and that still runs.
func secondWriter(s *scene.Scene) error {
	first, err := writerPod(s)
	if err != nil {
		return err
	}
	second := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: first.Namespace, GenerateName: "second-writer-"}, Spec: first.Spec}
	if err := s.Kube.Create(s.Ctx, second); err != nil {
		return err
	}
	s.Faults[second.Name+" runs"] = func() error { return client.IgnoreNotFound(s.Kube.Delete(s.Ctx, second)) }
	if s.AllowNoTarget {
		return nil // Another fault may keep it from starting.
	}
	return s.Eventually("the second writer to run", func() error {
		err := s.Kube.Get(s.Ctx, client.ObjectKeyFromObject(second), second)
		return errors.Join(err, scene.Expect(recorder.Running(second), "it is %s", second.Status.Phase))
	})
}

func killWriter(s *scene.Scene) error {
	pod, err := writerPod(s)
	if err != nil {
		return err
	}
	if err := s.World.Signal(s.Ctx, pod, syscall.SIGKILL); err != nil {
		return scene.NoTargetError{Err: err}
	}
	return nil
}

func deleteWriter(s *scene.Scene) error {
	pod, err := writerPod(s)
	if err != nil {
		return err
	}
	return client.IgnoreNotFound(s.Kube.Delete(s.Ctx, pod))
}

// isolateWriter cuts the pod's links to every other pod. It still reaches the object store, and reports to the operator.
func isolateWriter(s *scene.Scene) error {
	pod, err := writerPod(s)
	if err != nil {
		return err
	}
	s.AddFault("the continuous backup is cut off", s.World.CutLink(pod.Namespace, pod.Name, ""))
	return nil
}
