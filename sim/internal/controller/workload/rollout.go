package workload

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
	"github.com/holdfast-etcd/holdfast/sim/internal/podstate"
)

// limits returns maxSurge and maxUnavailable as numbers of pods.
func (r *rollout) limits() (surge, unavailable int32) {
	rolling, replicas := r.deployment.Spec.Strategy.RollingUpdate, int(*r.deployment.Spec.Replicas)
	if rolling == nil {
		return 0, 0
	}
	// Validation has refused any value for which these calls would fail.
	up, _ := intstr.GetScaledValueFromIntOrPercent(rolling.MaxSurge, replicas, true)
	down, _ := intstr.GetScaledValueFromIntOrPercent(rolling.MaxUnavailable, replicas, false)
	if up == 0 && down == 0 {
		down = 1
	}
	return int32(up), int32(min(down, replicas))
}

func (r *rollout) sets() []*appsv1.ReplicaSet {
	if r.current == nil {
		return r.old
	}
	return append(slices.Clone(r.old), r.current)
}

// advance takes the next step in moving replicas from the old ReplicaSets to the current one.
func (r *rollout) advance(ctx context.Context) error {
	spec := r.deployment.Spec
	switch {
	case spec.Paused:
		// A paused Deployment is only scaled, and only if just one of its ReplicaSets has replicas.
		if running := only(r.sets(), func(set *appsv1.ReplicaSet) bool { return *set.Spec.Replicas > 0 }); len(running) == 1 {
			return r.scale(ctx, running[0], *spec.Replicas)
		}
		return nil
	case spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType:
		return r.recreate(ctx)
	}
	return r.roll(ctx)
}

func (r *rollout) recreate(ctx context.Context) error {
	pods, err := r.SelectedPods(ctx, r.deployment.Namespace, r.deployment.Spec.Selector)
	if err != nil {
		return err
	}
	waiting := false
	for _, set := range r.old {
		waiting = waiting || *set.Spec.Replicas > 0 || set.Status.ObservedGeneration < set.Generation ||
			slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return metav1.IsControlledBy(pod, set) && !podstate.Finished(pod) })
		if err := r.scale(ctx, set, 0); err != nil {
			return err
		}
	}
	if waiting {
		return nil
	}
	return r.scale(ctx, r.current, *r.deployment.Spec.Replicas)
}

func (r *rollout) roll(ctx context.Context) error {
	wanted := *r.deployment.Spec.Replicas
	surge, unavailable := r.limits()
	var old int32
	for _, set := range r.old {
		old += *set.Spec.Replicas
	}
	if err := r.scale(ctx, r.current, min(wanted, max(*r.current.Spec.Replicas, wanted+surge-old))); err != nil {
		return err
	}
	// Scale the old ReplicaSets down as far as maxUnavailable allows, given the new pods that are available.
	// Unavailable old pods are removed first.
	spare := old + min(r.current.Status.AvailableReplicas, *r.current.Spec.Replicas) - (wanted - unavailable)
	for _, unavailableOnly := range []bool{true, false} {
		for _, set := range r.old {
			drop := *set.Spec.Replicas
			if unavailableOnly {
				drop -= set.Status.AvailableReplicas
			}
			drop = max(0, min(drop, spare))
			spare -= drop
			if err := r.scale(ctx, set, *set.Spec.Replicas-drop); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *rollout) scale(ctx context.Context, set *appsv1.ReplicaSet, replicas int32) error {
	before := *set.Spec.Replicas
	if before == replicas {
		return nil
	}
	set.Spec.Replicas = &replicas
	updated, err := r.Client.AppsV1().ReplicaSets(set.Namespace).Update(ctx, set, metav1.UpdateOptions{})
	if err != nil {
		return err
	}
	*set = *updated
	direction := map[bool]string{true: "up", false: "down"}[replicas > before]
	r.Recorder.Eventf(r.deployment, corev1.EventTypeNormal, "ScalingReplicaSet", "Scaled %s replica set %s from %d to %d", direction, set.Name, before, replicas)
	return nil
}

func (r *rollout) writeStatus(ctx context.Context) error {
	d := r.deployment
	status := appsv1.DeploymentStatus{ObservedGeneration: d.Generation}
	for _, set := range r.sets() {
		status.Replicas += set.Status.Replicas
		status.ReadyReplicas += set.Status.ReadyReplicas
		status.AvailableReplicas += set.Status.AvailableReplicas
		status.UnavailableReplicas += max(0, *set.Spec.Replicas-set.Status.AvailableReplicas)
	}
	if r.current != nil {
		status.UpdatedReplicas = r.current.Status.Replicas
	}
	status.Conditions = r.conditions(status)
	if equality.Semantic.DeepEqual(status, d.Status) {
		return nil
	}
	d.Status = status
	_, err := r.Client.AppsV1().Deployments(d.Namespace).UpdateStatus(ctx, d, metav1.UpdateOptions{})
	return controller.IgnoreNotFound(err)
}

func (r *rollout) conditions(status appsv1.DeploymentStatus) []appsv1.DeploymentCondition {
	wanted := *r.deployment.Spec.Replicas
	available := appsv1.DeploymentCondition{
		Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue, Reason: "MinimumReplicasAvailable", Message: "Deployment has minimum availability.",
	}
	if _, unavailable := r.limits(); status.AvailableReplicas < wanted-unavailable {
		available.Status, available.Reason, available.Message = corev1.ConditionFalse, "MinimumReplicasUnavailable", "Deployment does not have minimum availability."
	}
	progressing := appsv1.DeploymentCondition{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue}
	switch {
	case r.deployment.Spec.Paused:
		progressing.Status, progressing.Reason, progressing.Message = corev1.ConditionUnknown, "DeploymentPaused", "Deployment is paused"
	case status.Replicas == wanted && status.UpdatedReplicas == wanted && status.AvailableReplicas == wanted:
		progressing.Reason, progressing.Message = "NewReplicaSetAvailable", fmt.Sprintf("ReplicaSet %q has successfully progressed.", r.current.Name)
	default:
		progressing.Reason, progressing.Message = "ReplicaSetUpdated", fmt.Sprintf("ReplicaSet %q is progressing.", r.current.Name)
	}
	conditions := []appsv1.DeploymentCondition{available, progressing}
	for _, set := range r.sets() {
		for _, c := range set.Status.Conditions {
			if c.Type == appsv1.ReplicaSetReplicaFailure {
				conditions = append(conditions[:2], appsv1.DeploymentCondition{Type: appsv1.DeploymentReplicaFailure, Status: c.Status, Reason: c.Reason, Message: c.Message})
			}
		}
	}
	for i := range conditions {
		c := &conditions[i]
		c.LastUpdateTime, c.LastTransitionTime = metav1.Now(), metav1.Now()
		for _, old := range r.deployment.Status.Conditions {
			if old.Type == c.Type && old.Status == c.Status {
				c.LastTransitionTime = old.LastTransitionTime
				if old.Message == c.Message {
					c.LastUpdateTime = old.LastUpdateTime
				}
			}
		}
	}
	return conditions
}
