package data

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/traffic"
)

func defragmentSteps() []step.Step {
	return step.Topic("Data", true,
		step.New(`pod `+step.Name+` passes its liveness probe while a defragmentation keeps it from serving`,
			`pod "demo-0" passes its liveness probe while a defragmentation keeps it from serving`, aliveWhileDefragmenting),
	)
}

// aliveWhileDefragmenting checks that a pod passes its liveness probe, but not its readiness probe, during a
// defragmentation. It stalls the defragmentation by opening a snapshot stream and not reading it, which keeps etcd from
// closing the old database. The database must be larger than the stream's buffers.
func aliveWhileDefragmenting(s *scene.Scene, name string) error {
	pod, err := s.Cluster.Pod(name)
	if err != nil {
		return err
	}
	reading, stopReading := context.WithCancel(s.Ctx)
	defer stopReading()
	defragmented := make(chan error, 1)
	err = s.Cluster.Members.Call(s.Ctx, name, func(_ context.Context, etcd traffic.Member) error {
		stream, err := etcd.Snapshot(reading, &pb.SnapshotRequest{})
		if err != nil {
			return err
		}
		if _, err := stream.Recv(); err != nil {
			return err
		}
		go func() {
			_, err := etcd.Defragment(s.Ctx, &pb.DefragmentRequest{})
			defragmented <- err
		}()
		return nil
	})
	if err != nil {
		return err
	}
	container := pod.Spec.Containers[0]
	err = s.Eventually(name+" to stop serving", func() error {
		return scene.Expect(sendProbe(s, pod, container.ReadinessProbe) != nil, "it passes its readiness probe")
	})
	if err == nil {
		err = errors.Join(sendProbe(s, pod, container.LivenessProbe), scene.Expect(len(defragmented) == 0, "the defragmentation was not held up"))
	}
	stopReading()
	return errors.Join(err, <-defragmented)
}

// sendProbe sends one HTTP probe to a pod, as the kubelet would.
func sendProbe(s *scene.Scene, pod *corev1.Pod, p *corev1.Probe) error {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return s.World.Dial(ctx, pod, scene.ProbePort)
	}
	kubelet := http.Client{Timeout: time.Duration(p.TimeoutSeconds) * time.Second, Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}
	request, err := http.NewRequestWithContext(s.Ctx, http.MethodGet, "http://"+pod.Name+p.HTTPGet.Path, nil)
	if err != nil {
		return err
	}
	response, err := kubelet.Do(request)
	if err != nil {
		return fmt.Errorf("the probe got no answer: %w", err)
	}
	defer response.Body.Close()
	return scene.Expect(response.StatusCode == http.StatusOK, "the probe got %s", response.Status)
}
