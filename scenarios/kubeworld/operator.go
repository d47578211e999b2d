package kubeworld

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
)

func (s *shared) StopOperator(ctx context.Context) error { return s.scaleOperator(ctx, 0) }

func (s *shared) StartOperator(ctx context.Context) error {
	return s.scaleOperator(ctx, max(1, *s.operator.Spec.Replicas))
}

func (s *shared) scaleOperator(ctx context.Context, replicas int32) error {
	patch := fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas)
	if _, err := s.client.AppsV1().Deployments(s.operator.Namespace).Patch(ctx, s.operator.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, s.Pace().Poll, s.Pace().Timeout, true, func(ctx context.Context) (bool, error) {
		pods, err := s.operatorPods(ctx)
		return len(pods) == int(replicas), err
	})
}

func (s *shared) operatorPods(ctx context.Context) ([]corev1.Pod, error) {
	list, err := s.client.CoreV1().Pods(s.operator.Namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(s.operator.Spec.Selector)})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

func (s *shared) OperatorLog(ctx context.Context) []byte {
	if s.operator == nil {
		return []byte("The operator's log is read only with --allow-cluster-wide.\n")
	}
	pods, err := s.operatorPods(ctx)
	var log []byte
	for _, pod := range pods {
		var part []byte
		part, err = s.client.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{TailLines: new(int64(5000))}).DoRaw(ctx)
		log = append(log, part...)
	}
	if err != nil {
		log = fmt.Appendln(log, err)
	}
	return log
}
