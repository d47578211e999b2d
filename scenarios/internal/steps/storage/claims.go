package storage

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps/cluster"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps/environment"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps/faults"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

func claimSteps() []step.Step {
	const wide = world.ClusterWide
	return step.Topic("Claims and volumes", true,
		step.New(`the cluster has (\d+) claims?(?: of class `+step.Name+`)?`, `the cluster has 3 claims`, claimCount),
		step.New(`every claim is untouched`, `every claim is untouched`, claimsUntouched),
		step.New(`claim `+step.Name+` is Bound, and asks for (\S+)`, `claim "nfs" is Bound, and asks for 2Gi`, claimIsBound),
		step.New(`claim `+step.Name+` is gone`, `claim "demo-backup" is gone`, claimIsGone),
		step.New(`the claim of pod `+step.Name+` is grown by hand to (\S+)`, `the claim of pod "demo-0" is grown by hand to 4Gi`, growByHand),
		step.New(`the namespace refuses claims above (\S+)`, `the namespace refuses claims above 2Gi`, capClaims, wide),
		step.New(`the claim of `+step.Pods+` is deleted( by mistake)?`, `the claim of pod "demo-1" is deleted`, DeleteClaims),
		step.New(`the cluster's volumes are (Released|marked Failed|deleted|rescued by clearing their claimRef)`, `the cluster's volumes are rescued by clearing their claimRef`, onOldVolumes, wide),
		step.New(`the cluster's volumes are (Bound|Released), with the reclaim policy (Retain|Delete)`, `the cluster's volumes are Released, with the reclaim policy Retain`, volumesAre, wide),
		step.New(`the condition DeletionBlocked names each volume`, `the condition DeletionBlocked names each volume`, blockNamesVolumes),
		step.New(`each volume still holds its member's database`, `each volume still holds its member's database`, volumesHoldData, world.NodeAccess),
	)
}

func claimCount(s *scene.Scene, count int, class string) error {
	return s.Eventually(fmt.Sprint(count, " claims ", class), func() error {
		now, err := s.Cluster.Claims()
		for name, claim := range now {
			has := *claim.Spec.StorageClassName
			err = errors.Join(err, scene.Expect(class == "" || has == environment.ClassName(s, class), "%s has the class %s", name, has))
		}
		return errors.Join(err, scene.Expect(len(now) == count, "%v", slices.Sorted(maps.Keys(now))))
	})
}

func claimsUntouched(s *scene.Scene) error {
	return s.Consistently("the old claims at their old size", 3*s.Pace.Quiet, func() error {
		now, err := s.Cluster.Claims()
		for name, old := range s.Cluster.Baseline.Claims {
			size := now[name].Spec.Resources.Requests[corev1.ResourceStorage]
			err = errors.Join(err, scene.Expect(size.Equal(*old.Spec.Resources.Requests.Storage()), "%s asks for %s", name, &size))
		}
		return errors.Join(err, cluster.SameClaims(s))
	})
}

func claimIsGone(s *scene.Scene, name string) error {
	return s.Eventually("claim "+name+" to be gone", func() error {
		err := s.Kube.Get(s.Ctx, client.ObjectKey{Namespace: s.Namespace(), Name: name}, &corev1.PersistentVolumeClaim{})
		return errors.Join(client.IgnoreNotFound(err), scene.Expect(err != nil, "it exists"))
	})
}

func claimIsBound(s *scene.Scene, name, size string) error {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: s.Cluster.Meta(name)}
	return s.Eventually("claim "+name+" to be Bound, and to ask for "+size, func() error {
		err := s.Kube.Get(s.Ctx, client.ObjectKeyFromObject(claim), claim)
		asked := claim.Spec.Resources.Requests.Storage().String()
		return errors.Join(err, scene.Expect(claim.DeletionTimestamp == nil, "it has been deleted"),
			scene.Expect(claim.Status.Phase == corev1.ClaimBound && asked == size, "it is %s, and asks for %s", claim.Status.Phase, asked))
	})
}

func sizePatch(size string) string {
	return fmt.Sprintf(`{"spec":{"resources":{"requests":{"storage":%q}}}}`, size)
}

func growByHand(s *scene.Scene, pod, size string) error {
	if err := s.Merge(&corev1.PersistentVolumeClaim{ObjectMeta: s.Cluster.Meta("etcd-data-" + pod)}, sizePatch(size)); err != nil {
		return err
	}
	return cluster.ClaimReported(s, pod, size, size, "")
}

// capClaims creates a ValidatingAdmissionPolicy that refuses claims above a size, and waits until it is enforced.
func capClaims(s *scene.Scene, size string) error {
	limit, err := resource.ParseQuantity(size)
	if err != nil {
		return err
	}
	meta := metav1.ObjectMeta{Name: s.Unique("cap")}
	s.Recorder.SetObstacle(meta.Name, "PatchRefused")
	rule := admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"persistentvolumeclaims"}}
	for _, o := range []client.Object{
		&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionv1.MatchResources{
				NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: s.Namespace()}},
				ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
					Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update}, Rule: rule,
				}}},
			},
			Validations: []admissionv1.Validation{{
				Expression: fmt.Sprintf("!quantity(object.spec.resources.requests.storage).isGreaterThan(quantity('%s'))", &limit), Message: "the claim is too large",
			}},
		}},
		&admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName: meta.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		}},
	} {
		s.AddCleanup(func(ctx context.Context) error { return s.Kube.Delete(ctx, o) })
		if err := s.Kube.Create(s.Ctx, o); err != nil {
			return err
		}
	}
	return s.Eventually("the policy to be in force", func() error {
		err := s.Kube.Create(s.Ctx, environment.NewClaim(s.Namespace(), "probe", "", corev1.ReadWriteOnce, "1Ei"), client.DryRunAll)
		return step.Mentions(fmt.Sprint(err), `"too large"`)
	})
}

// DeleteClaims deletes the claims of pods and records that their data is lost. It records no loss if the Gherkin step
// says "by mistake", since the scenario will then undo the deletion.
func DeleteClaims(s *scene.Scene, phrase, mistake string) error {
	now, err := s.Cluster.Claims()
	if err != nil {
		return err
	}
	return faults.EachPod(s, phrase, func(pod *corev1.Pod) error {
		claim, ok := now["etcd-data-"+pod.Name]
		if !ok {
			return scene.NoTargetError{Err: fmt.Errorf("pod %s has no claim of its own", pod.Name)}
		}
		if mistake == "" {
			s.Cluster.Inject(pod.Name, recorder.Destroyed)
		}
		return client.IgnoreNotFound(s.Kube.Delete(s.Ctx, &claim))
	})
}

func onOldVolumes(s *scene.Scene, what string) error {
	if what == "deleted" {
		cluster.LoseEveryMember(s)
	}
	return cluster.EachOldVolume(s, func(v *corev1.PersistentVolume) error {
		if what == "deleted" {
			return client.IgnoreNotFound(s.Kube.Delete(s.Ctx, v))
		}
		s.AddCleanup(func(ctx context.Context) error { return s.Kube.Delete(ctx, v) })
		err := s.Eventually("volume "+v.Name+" to be Released", func() error {
			return errors.Join(s.Kube.Get(s.Ctx, client.ObjectKeyFromObject(v), v), scene.Expect(v.Status.Phase == corev1.VolumeReleased, "it is %s", v.Status.Phase))
		})
		if err != nil || what == "Released" {
			return err
		}
		if what == "marked Failed" {
			return MarkFailed(s, v)
		}
		// The volume gets a class of its own, so that no claim of another scenario can bind to it.
		return s.Merge(v, fmt.Sprintf(`{"spec":{"claimRef":null,"storageClassName":%q}}`, s.Unique("rescued")))
	})
}

func volumesAre(s *scene.Scene, phase, policy string) error {
	return cluster.EachOldVolume(s, func(v *corev1.PersistentVolume) error {
		return s.Eventually(fmt.Sprintf("volume %s to be %s, with the policy %s", v.Name, phase, policy), func() error {
			err := s.Kube.Get(s.Ctx, client.ObjectKeyFromObject(v), v)
			has := v.Spec.PersistentVolumeReclaimPolicy
			return errors.Join(err, scene.Expect(string(v.Status.Phase) == phase && string(has) == policy, "it is %s, with %s", v.Status.Phase, has))
		})
	})
}

// MarkFailed sets a volume's phase to Failed, as Kubernetes does when it cannot reclaim the volume.
func MarkFailed(s *scene.Scene, v *corev1.PersistentVolume) error {
	return s.Kube.Status().Patch(s.Ctx, v, client.RawPatch(client.Merge.Type(), []byte(`{"status":{"phase":"Failed"}}`)))
}

func blockNamesVolumes(s *scene.Scene) error {
	return cluster.EachOldVolume(s, func(v *corev1.PersistentVolume) error {
		words := fmt.Sprintf("%q", v.Name)
		return errors.Join(cluster.AwaitCondition(s, "DeletionBlocked", "True", "", words), cluster.AwaitEvent(s, corev1.EventTypeWarning, "DeletionBlocked", words))
	})
}

func volumesHoldData(s *scene.Scene) error {
	return cluster.EachOldVolume(s, func(v *corev1.PersistentVolume) error {
		if err := s.Kube.Get(s.Ctx, client.ObjectKeyFromObject(v), v); err != nil {
			return err
		}
		disk, err := s.World.VolumeDisk(s.Ctx, v)
		if err != nil {
			return err
		}
		return CheckDisk(s.Ctx, disk, "has", "*/"+faults.DatabaseFile)
	})
}
