package conformance

import (
	"fmt"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

func deploy(w *world, replicas int32, strategy appsv1.DeploymentStrategyType) {
	w.t.Helper()
	set := newSet(w, replicas, "").Spec
	spec := appsv1.DeploymentSpec{Replicas: set.Replicas, Selector: set.Selector, Template: set.Template, Strategy: appsv1.DeploymentStrategy{Type: strategy}}
	got(w.client.AppsV1().Deployments(w.ns).Create(w.ctx, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "d"}, Spec: spec}, metav1.CreateOptions{})).must(w.t)
	awaitDeployment(w, replicas, replicas, replicas)
}

func redeploy(w *world, patch string) {
	w.t.Helper()
	got(w.client.AppsV1().Deployments(w.ns).Patch(w.ctx, "d", types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{})).must(w.t)
}

func awaitDeployment(w *world, replicas, updated, available int32) *appsv1.Deployment {
	w.t.Helper()
	what := fmt.Sprintf("has %d pods, %d updated and %d available", replicas, updated, available)
	return until(w, w.client.AppsV1().Deployments(w.ns), "d", what, func(d *appsv1.Deployment) bool {
		s := d.Status
		return s.ObservedGeneration == d.Generation && s.Replicas == replicas && s.UpdatedReplicas == updated && s.AvailableReplicas == available
	})
}

func TestDeploymentReplacesALostPodAndScales(t *testing.T) {
	w := newWorld(t)
	deploy(w, 2, appsv1.RollingUpdateDeploymentStrategyType)
	lost := listPods(w)[0]
	same(t, "the pod's owner", lost.OwnerReferences[0].Name, "d-"+lost.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	w.deletePod(lost.Name)
	untilGone(w, w.podAPI(), lost.Name)
	var reasons []string
	for _, c := range awaitDeployment(w, 2, 2, 2).Status.Conditions {
		reasons = append(reasons, c.Reason)
	}
	same(t, "the conditions", slices.Sorted(slices.Values(reasons)), []string{"MinimumReplicasAvailable", "NewReplicaSetAvailable"})
	redeploy(w, `{"spec":{"replicas":1}}`)
	awaitDeployment(w, 1, 1, 1)
}

func TestDeploymentKeepsOldPodsUntilNewOnesAreAvailable(t *testing.T) {
	w := newWorld(t)
	deploy(w, 2, appsv1.RollingUpdateDeploymentStrategyType)
	redeploy(w, `{"spec":{"template":{"spec":{"schedulerName":"nobody"}}}}`)
	awaitDeployment(w, 3, 1, 2)
	redeploy(w, `{"spec":{"template":{"metadata":{"annotations":{"version":"3"}},"spec":{"schedulerName":null}}}}`)
	same(t, "the revision", awaitDeployment(w, 2, 2, 2).Annotations["deployment.kubernetes.io/revision"], "3")
	same(t, "sets", len(got(w.client.AppsV1().ReplicaSets(w.ns).List(w.ctx, metav1.ListOptions{})).must(t).Items), 3)
}

func TestDeploymentRecreatesOnlyAfterTheOldPodHasEnded(t *testing.T) {
	w := newWorld(t)
	deploy(w, 1, appsv1.RecreateDeploymentStrategyType)
	old := listPods(w)[0]
	watcher := got(w.podAPI().Watch(w.ctx, metav1.ListOptions{ResourceVersion: old.ResourceVersion})).must(t)
	defer watcher.Stop()
	redeploy(w, newTemplate)
	awaitDeployment(w, 1, 1, 1)
	ended := false
	for event := range watcher.ResultChan() {
		if event.Type == watch.Added {
			break
		}
		ended = event.Type == watch.Deleted || event.Object.(*corev1.Pod).Status.Phase == corev1.PodSucceeded
	}
	same(t, "the old pod had ended", ended, true)
}
