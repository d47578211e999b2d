package storage

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps/cluster"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// backupToolSteps returns the Gherkin steps that imitate a tool such as Velero. They restore a volume by creating a new
// PersistentVolume for its retained directory.
func backupToolSteps() []step.Step {
	return step.Topic("A backup tool", true,
		step.New(`a backup tool saves the namespace, which is then lost`, `a backup tool saves the namespace, which is then lost`, saveAndLose, world.ClusterWide),
		step.New(`the backup tool restores each `+step.Texts, `the backup tool restores each "EtcdCluster" and "PersistentVolumeClaim"`, restoreKinds, world.ClusterWide),
	)
}

func saveAndLose(s *scene.Scene) error {
	object, err := s.Cluster.Get()
	if err != nil {
		return err
	}
	stateOf(s).saved = []client.Object{object}
	for kind, list := range scene.OwnedLists() {
		err = errors.Join(err, s.Kube.List(s.Ctx, list, s.Cluster.Selector()...), meta.EachListItem(list, func(o runtime.Object) error {
			if kind != "Pod" && kind != "Service" {
				stateOf(s).saved = append(stateOf(s).saved, o.(client.Object))
			}
			return nil
		}))
	}
	if err := errors.Join(err, cluster.DeleteNamespace(s)); err != nil {
		return err
	}
	if err := errors.Join(onOldVolumes(s, "Released"), cluster.EachOldVolume(s, func(v *corev1.PersistentVolume) error { return recreateVolume(s, v) }), cluster.NamespaceGone(s)); err != nil {
		return err
	}
	err = cluster.CreateNamespaceAgain(s)
	s.Cluster.RestoredAt = time.Now()
	return err
}

func recreateVolume(s *scene.Scene, v *corev1.PersistentVolume) error {
	if err := s.Kube.Get(s.Ctx, client.ObjectKeyFromObject(v), v); err != nil {
		return err
	}
	if v.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimRetain {
		return fmt.Errorf("volume %s does not retain its data: use the class \"retain\"", v.Name)
	}
	fresh := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: v.Name, Annotations: v.Annotations}, Spec: *v.Spec.DeepCopy()}
	fresh.Spec.ClaimRef = &corev1.ObjectReference{Namespace: v.Spec.ClaimRef.Namespace, Name: v.Spec.ClaimRef.Name}
	s.AddCleanup(func(ctx context.Context) error { return s.Kube.Delete(ctx, fresh) })
	return errors.Join(s.Kube.Delete(s.Ctx, v), s.AwaitGone(v), s.Kube.Create(s.Ctx, fresh))
}

// restoreKinds creates the saved objects of the given kinds again. It skips an object that already exists, as such tools
// do.
func restoreKinds(s *scene.Scene, kinds string) error {
	for _, kind := range step.Quoted(kinds) {
		found := false
		for _, saved := range stateOf(s).saved {
			if reflect.TypeOf(saved).Elem().Name() != kind {
				continue
			}
			found = true
			o := saved.DeepCopyObject().(client.Object)
			o.SetUID("")
			o.SetResourceVersion("")
			o.SetManagedFields(nil)
			if claim, ok := o.(*corev1.PersistentVolumeClaim); ok {
				delete(claim.Annotations, "pv.kubernetes.io/bind-completed")
				delete(claim.Annotations, "pv.kubernetes.io/bound-by-controller")
			}
			if err := s.Kube.Create(s.Ctx, o); client.IgnoreAlreadyExists(err) != nil {
				return err
			}
		}
		if !found {
			return fmt.Errorf("the backup has no %s", kind)
		}
	}
	return nil
}
