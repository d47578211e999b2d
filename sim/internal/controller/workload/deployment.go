package workload

import (
	"context"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/cache"

	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
)

const revisionAnnotation = "deployment.kubernetes.io/revision"

var deploymentKind = appsv1.SchemeGroupVersion.WithKind("Deployment")

type deployments struct {
	controller.Env
	*queue
}

// NewDeployments returns the Deployment controller.
func NewDeployments(env controller.Env) controller.Runner {
	c := &deployments{Env: env}
	c.queue = controller.NewQueue(env, c.sync)
	apps := env.Informers.Apps().V1()
	controller.Watch(c.queue, apps.Deployments().Informer())
	watchOwned(c.queue, apps.ReplicaSets().Informer(), deploymentKind)
	// Pods are watched too, because the Recreate strategy waits for the old pods to be gone, and no ReplicaSet's status
	// shows that.
	sets := apps.ReplicaSets().Lister()
	controller.OnChange(env.Informers.Core().V1().Pods().Informer(), func(pod *corev1.Pod) {
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && !active(pod) {
			if set, err := sets.ReplicaSets(pod.Namespace).Get(owner.Name); err == nil && metav1.GetControllerOfNoCopy(set) != nil {
				c.Add(cache.NewObjectName(pod.Namespace, metav1.GetControllerOfNoCopy(set).Name))
			}
		}
	})
	return c
}

// rollout holds the state of one sync of one Deployment.
type rollout struct {
	*deployments
	deployment *appsv1.Deployment
	// current is the ReplicaSet with the Deployment's template, or nil if there is none.
	current *appsv1.ReplicaSet
	// old is the Deployment's other ReplicaSets, oldest first.
	old []*appsv1.ReplicaSet
}

func revision(set *appsv1.ReplicaSet) int {
	n, _ := strconv.Atoi(set.Annotations[revisionAnnotation]) // A ReplicaSet with no revision is the oldest.
	return n
}

func (c *deployments) sync(ctx context.Context, key cache.ObjectName) error {
	deployment, err := c.Client.AppsV1().Deployments(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if err != nil || deployment.DeletionTimestamp != nil {
		return controller.IgnoreNotFound(err)
	}
	r := &rollout{deployments: c, deployment: deployment}
	if err := r.claimSets(ctx); err != nil {
		return err
	}
	if !deployment.Spec.Paused {
		if err := r.ensureCurrent(ctx); err != nil {
			return err
		}
	}
	if err := r.advance(ctx); err != nil {
		return err
	}
	if err := r.writeStatus(ctx); err != nil {
		return err
	}
	return r.trimHistory(ctx)
}

// claimSets finds the Deployment's ReplicaSets, and adopts orphaned ones that match its selector.
func (r *rollout) claimSets(ctx context.Context) error {
	d, client := r.deployment, r.Client.AppsV1().ReplicaSets(r.deployment.Namespace)
	options, err := controller.Selecting(d.Spec.Selector)
	if err != nil {
		return err
	}
	list, err := client.List(ctx, options)
	if err != nil {
		return err
	}
	for _, item := range list.Items {
		set := &item
		if metav1.GetControllerOfNoCopy(set) == nil && set.DeletionTimestamp == nil {
			// Check that the Deployment still exists before adopting: its deletion a moment ago may be what orphaned
			// the ReplicaSet.
			if live, err := r.Client.AppsV1().Deployments(d.Namespace).Get(ctx, d.Name, metav1.GetOptions{}); err != nil || live.ResourceVersion != d.ResourceVersion {
				return errStale
			}
			set.OwnerReferences = append(set.OwnerReferences, *metav1.NewControllerRef(d, deploymentKind))
			if set, err = client.Update(ctx, set, metav1.UpdateOptions{}); err != nil {
				return err
			}
		}
		template := set.Spec.Template.DeepCopy()
		delete(template.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
		switch {
		case !metav1.IsControlledBy(set, d):
		case r.current == nil && equality.Semantic.DeepEqual(template, &d.Spec.Template):
			r.current = set
		default:
			r.old = append(r.old, set)
		}
	}
	slices.SortFunc(r.old, func(a, b *appsv1.ReplicaSet) int { return revision(a) - revision(b) })
	return nil
}

// ensureCurrent makes sure that a ReplicaSet exists for the Deployment's pod template, and that it has the highest
// revision.
func (r *rollout) ensureCurrent(ctx context.Context) (err error) {
	d, client := r.deployment, r.Client.AppsV1().ReplicaSets(r.deployment.Namespace)
	next := 1
	if len(r.old) > 0 {
		next = revision(r.old[len(r.old)-1]) + 1
	}
	if r.current == nil {
		if r.current, err = newReplicaSet(d, next); err == nil {
			r.current, err = client.Create(ctx, r.current, metav1.CreateOptions{})
		}
	} else if revision(r.current) < next || r.current.Spec.MinReadySeconds != d.Spec.MinReadySeconds {
		metav1.SetMetaDataAnnotation(&r.current.ObjectMeta, revisionAnnotation, strconv.Itoa(max(next, revision(r.current))))
		r.current.Spec.MinReadySeconds = d.Spec.MinReadySeconds
		r.current, err = client.Update(ctx, r.current, metav1.UpdateOptions{})
	}
	if err == nil {
		metav1.SetMetaDataAnnotation(&d.ObjectMeta, revisionAnnotation, r.current.Annotations[revisionAnnotation])
	}
	return err
}

func newReplicaSet(d *appsv1.Deployment, revision int) (*appsv1.ReplicaSet, error) {
	hash, err := templateHash(&d.Spec.Template)
	unique := labels.Set{appsv1.DefaultDeploymentUniqueLabelKey: hash}
	template, selector := d.Spec.Template.DeepCopy(), d.Spec.Selector.DeepCopy()
	template.Labels, selector.MatchLabels = labels.Merge(template.Labels, unique), labels.Merge(selector.MatchLabels, unique)
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Name: d.Name + "-" + hash, Labels: template.Labels,
			Annotations:     map[string]string{revisionAnnotation: strconv.Itoa(revision)},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(d, deploymentKind)},
		},
		Spec: appsv1.ReplicaSetSpec{Replicas: new(int32(0)), MinReadySeconds: d.Spec.MinReadySeconds, Selector: selector, Template: *template},
	}, err
}

func (r *rollout) trimHistory(ctx context.Context) error {
	idle := only(r.old, func(set *appsv1.ReplicaSet) bool { return *set.Spec.Replicas == 0 && set.Status.Replicas == 0 })
	for _, set := range idle[:max(0, len(idle)-int(*r.deployment.Spec.RevisionHistoryLimit))] {
		if err := r.Client.AppsV1().ReplicaSets(set.Namespace).Delete(ctx, set.Name, metav1.DeleteOptions{}); controller.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
