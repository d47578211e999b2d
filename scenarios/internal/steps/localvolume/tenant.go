package localvolume

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/history"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps/environment"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// tenant is the name of a PersistentVolumeClaim by which another application uses a volume of the LocalVolumeSet. It
// has no pod, and so needs a StorageClass that binds immediately.
const tenant = "tenant"

func tenantSteps() []step.Step {
	const local = world.LocalVolumes
	return step.Topic("Local volumes", false,
		step.New(`a tenant claims a volume of the set`, `a tenant claims a volume of the set`, tenantClaims, local),
		step.New(`the tenant deletes its claim`, `the tenant deletes its claim`, func(s *scene.Scene) error {
			return errors.Join(s.Kube.Delete(s.Ctx, tenantClaim(s)), s.AwaitGone(tenantClaim(s)))
		}, local),
		step.New(`the set is deleted, and the operator is held just before it deletes a volume`, `the set is deleted, and the operator is held just before it deletes a volume`, pauseVolumeDeletion, local, world.Staging),
		step.New(`a tenant claims that volume, and the deletion arrives after (\d) of the binder's 4 writes`, `a tenant claims that volume, and the deletion arrives after 1 of the binder's 4 writes`, raceBind, local, world.Staging),
		step.New(`the tenant's claim either stays Pending or keeps a working volume`, `the tenant's claim either stays Pending or keeps a working volume`, tenantIsSafe, local),
	)
}

func tenantClaim(s *scene.Scene) *corev1.PersistentVolumeClaim {
	return environment.NewClaim(s.Namespace(), tenant, stateOf(s).class, corev1.ReadWriteOnce, "1Gi")
}

func tenantBound(s *scene.Scene) error {
	claim := tenantClaim(s)
	return errors.Join(s.Kube.Get(s.Ctx, client.ObjectKeyFromObject(claim), claim), scene.Expect(claim.Status.Phase == corev1.ClaimBound, "it is %s", claim.Status.Phase))
}

func tenantClaims(s *scene.Scene) error {
	if err := s.Kube.Create(s.Ctx, tenantClaim(s)); err != nil {
		return err
	}
	return s.Eventually("the tenant's claim to bind", func() error { return tenantBound(s) })
}

func pauseVolumeDeletion(s *scene.Scene) error {
	hold := s.World.HoldVolumeDeletion()
	s.AddFault("the operator is held", hold.Release)
	if err := s.Kube.Delete(s.Ctx, currentSet(s)); err != nil {
		return err
	}
	return s.Eventually("the operator to delete a volume", func() error { return scene.Expect(hold.Reached(), "it has not") })
}

func raceBind(s *scene.Scene, writes int) error {
	binder := s.World.HoldBinder(tenant, writes)
	defer binder.Release()
	if err := s.Kube.Create(s.Ctx, tenantClaim(s)); err != nil {
		return err
	}
	err := s.Eventually(fmt.Sprint("the binder to make ", writes, " writes"), func() error {
		if writes >= 4 {
			return tenantBound(s)
		}
		return scene.Expect(binder.Reached(), "it has not")
	})
	if err := errors.Join(err, s.EndFault("the operator is held")); err != nil {
		return err
	}
	return s.Eventually("the deletion to have had its effect", func() error {
		set := currentSet(s)
		if err := s.Kube.Get(s.Ctx, client.ObjectKeyFromObject(set), set); err != nil {
			return client.IgnoreNotFound(err)
		}
		return scene.Expect(meta.IsStatusConditionTrue(set.Status.Conditions, v1alpha1.ConditionDeletionBlocked), "%s", history.DescribeConditions(set.Status.Conditions))
	})
}

func tenantIsSafe(s *scene.Scene) error {
	return s.Consistently("a claim that is Pending, or Bound to a volume that stays", 5*s.Pace.Quiet, func() error {
		claim := tenantClaim(s)
		if err := s.Kube.Get(s.Ctx, client.ObjectKeyFromObject(claim), claim); err != nil || claim.Spec.VolumeName == "" {
			return err
		}
		volume, err := s.VolumeOf(tenant)
		if apierrors.IsNotFound(err) || err == nil && volume.DeletionTimestamp != nil {
			return fmt.Errorf("it is %s, and its volume %s has been deleted", claim.Status.Phase, claim.Spec.VolumeName)
		}
		return err
	})
}
