package steps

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
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

func claimSteps() []Step {
	const wide = world.ClusterWide
	return topic("Claims and volumes", true,
		step(`the cluster has (\d+) claims?(?: of class `+name+`)?`, `the cluster has 3 claims`, (*Scene).claimCount),
		step(`every claim is untouched`, `every claim is untouched`, (*Scene).claimsUntouched),
		step(`claim `+name+` is Bound, and asks for (\S+)`, `claim "nfs" is Bound, and asks for 2Gi`, (*Scene).claimIsBound),
		step(`claim `+name+` is gone`, `claim "demo-backup" is gone`, (*Scene).claimIsGone),
		step(`the claim of pod `+name+` is grown by hand to (\S+)`, `the claim of pod "demo-0" is grown by hand to 4Gi`, (*Scene).growByHand),
		step(`the namespace refuses claims above (\S+)`, `the namespace refuses claims above 2Gi`, (*Scene).capClaims, wide),
		step(`the claim of `+pods+` is deleted( by mistake)?`, `the claim of pod "demo-1" is deleted`, (*Scene).deleteClaims),
		step(`the cluster's volumes are (Released|marked Failed|deleted|rescued by clearing their claimRef)`, `the cluster's volumes are rescued by clearing their claimRef`, (*Scene).onOldVolumes, wide),
		step(`the cluster's volumes are (Bound|Released), with the reclaim policy (Retain|Delete)`, `the cluster's volumes are Released, with the reclaim policy Retain`, (*Scene).volumesAre, wide),
		step(`the condition DeletionBlocked names each volume`, `the condition DeletionBlocked names each volume`, (*Scene).blockNamesVolumes),
		step(`each volume still holds its member's database`, `each volume still holds its member's database`, (*Scene).volumesHoldData, world.NodeAccess),
	)
}

func newClaim(namespace, name, class string, mode corev1.PersistentVolumeAccessMode, size string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: &class, AccessModes: []corev1.PersistentVolumeAccessMode{mode},
			Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(size)}},
		},
	}
}

func (s *Scene) claimCount(count int, class string) error {
	return s.eventually(fmt.Sprint(count, " claims ", class), func() error {
		now, err := s.claims(s.it)
		for name, claim := range now {
			has := *claim.Spec.StorageClassName
			err = errors.Join(err, expect(class == "" || has == s.className(class), "%s has the class %s", name, has))
		}
		return errors.Join(err, expect(len(now) == count, "%v", slices.Sorted(maps.Keys(now))))
	})
}

func (s *Scene) sameClaims() error {
	now, err := s.claims(s.it)
	for name, old := range s.it.before.claims {
		claim := now[name]
		err = errors.Join(err, expect(claim.UID == old.UID && claim.Spec.VolumeName == old.Spec.VolumeName && claim.DeletionTimestamp == nil,
			"expected claim %s on volume %s\nfound it deleted or replaced", name, old.Spec.VolumeName))
	}
	return errors.Join(err, expect(len(s.it.before.claims) > 0, "the cluster has had no claims"))
}

func (s *Scene) claimsUntouched() error {
	return s.consistently("the old claims at their old size", 3*s.pace.Quiet, func() error {
		now, err := s.claims(s.it)
		for name, old := range s.it.before.claims {
			size := now[name].Spec.Resources.Requests[corev1.ResourceStorage]
			err = errors.Join(err, expect(size.Equal(*old.Spec.Resources.Requests.Storage()), "%s asks for %s", name, &size))
		}
		return errors.Join(err, s.sameClaims())
	})
}

func (s *Scene) claimIsGone(name string) error {
	return s.eventually("claim "+name+" to be gone", func() error {
		err := s.kube.Get(s.ctx, client.ObjectKey{Namespace: s.namespace(), Name: name}, &corev1.PersistentVolumeClaim{})
		return errors.Join(client.IgnoreNotFound(err), expect(err != nil, "it exists"))
	})
}

func (s *Scene) claimIsBound(name, size string) error {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: s.it.meta(name)}
	return s.eventually("claim "+name+" to be Bound, and to ask for "+size, func() error {
		err := s.kube.Get(s.ctx, client.ObjectKeyFromObject(claim), claim)
		asked := claim.Spec.Resources.Requests.Storage().String()
		return errors.Join(err, expect(claim.DeletionTimestamp == nil, "it has been deleted"),
			expect(claim.Status.Phase == corev1.ClaimBound && asked == size, "it is %s, and asks for %s", claim.Status.Phase, asked))
	})
}

func sizePatch(size string) string {
	return fmt.Sprintf(`{"spec":{"resources":{"requests":{"storage":%q}}}}`, size)
}

func (s *Scene) growByHand(pod, size string) error {
	if err := s.merge(&corev1.PersistentVolumeClaim{ObjectMeta: s.it.meta("etcd-data-" + pod)}, sizePatch(size)); err != nil {
		return err
	}
	return s.claimReported(pod, size, size, "")
}

// capClaims is an admission policy, and returns once that is in force.
func (s *Scene) capClaims(size string) error {
	limit, err := resource.ParseQuantity(size)
	if err != nil {
		return err
	}
	meta := metav1.ObjectMeta{Name: s.unique("cap")}
	s.recorder.Obstruct(meta.Name, "PatchRefused")
	rule := admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"persistentvolumeclaims"}}
	for _, o := range []client.Object{
		&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionv1.MatchResources{
				NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: s.namespace()}},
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
		s.litter = append(s.litter, func(ctx context.Context) error { return s.kube.Delete(ctx, o) })
		if err := s.kube.Create(s.ctx, o); err != nil {
			return err
		}
	}
	return s.eventually("the policy to be in force", func() error {
		err := s.kube.Create(s.ctx, newClaim(s.namespace(), "probe", "", corev1.ReadWriteOnce, "1Ei"), client.DryRunAll)
		return mentions(fmt.Sprint(err), `"too large"`)
	})
}

// deleteClaims counts as a loss of data, unless the scenario says that it is a mistake, which it will take back.
func (s *Scene) deleteClaims(phrase, mistake string) error {
	now, err := s.claims(s.it)
	if err != nil {
		return err
	}
	return s.eachPod(phrase, func(pod *corev1.Pod) error {
		claim, ok := now["etcd-data-"+pod.Name]
		if !ok {
			return missedError{fmt.Errorf("pod %s has no claim of its own", pod.Name)}
		}
		if mistake == "" {
			s.it.inject(pod.Name, recorder.Destroyed)
		}
		return client.IgnoreNotFound(s.kube.Delete(s.ctx, &claim))
	})
}

func (s *Scene) onOldVolumes(what string) error {
	if what == "deleted" {
		s.loseEveryMember()
	}
	return s.eachOldVolume(func(v *corev1.PersistentVolume) error {
		if what == "deleted" {
			return client.IgnoreNotFound(s.kube.Delete(s.ctx, v))
		}
		s.litter = append(s.litter, func(ctx context.Context) error { return s.kube.Delete(ctx, v) })
		err := s.eventually("volume "+v.Name+" to be Released", func() error {
			return errors.Join(s.kube.Get(s.ctx, client.ObjectKeyFromObject(v), v), expect(v.Status.Phase == corev1.VolumeReleased, "it is %s", v.Status.Phase))
		})
		if err != nil || what == "Released" {
			return err
		}
		if what == "marked Failed" {
			return s.markFailed(v)
		}
		// With a class of its own, no other scenario's claim can take it.
		return s.merge(v, fmt.Sprintf(`{"spec":{"claimRef":null,"storageClassName":%q}}`, s.unique("rescued")))
	})
}

func (s *Scene) volumesAre(phase, policy string) error {
	return s.eachOldVolume(func(v *corev1.PersistentVolume) error {
		return s.eventually(fmt.Sprintf("volume %s to be %s, with the policy %s", v.Name, phase, policy), func() error {
			err := s.kube.Get(s.ctx, client.ObjectKeyFromObject(v), v)
			has := v.Spec.PersistentVolumeReclaimPolicy
			return errors.Join(err, expect(string(v.Status.Phase) == phase && string(has) == policy, "it is %s, with %s", v.Status.Phase, has))
		})
	})
}

// markFailed does what Kubernetes does when it cannot reclaim a volume.
func (s *Scene) markFailed(v *corev1.PersistentVolume) error {
	return s.kube.Status().Patch(s.ctx, v, client.RawPatch(client.Merge.Type(), []byte(`{"status":{"phase":"Failed"}}`)))
}

func (s *Scene) blockNamesVolumes() error {
	return s.eachOldVolume(func(v *corev1.PersistentVolume) error {
		words := fmt.Sprintf("%q", v.Name)
		return errors.Join(s.condition("DeletionBlocked", "True", "", words), s.event(corev1.EventTypeWarning, "DeletionBlocked", words))
	})
}

func (s *Scene) volumesHoldData() error {
	return s.eachOldVolume(func(v *corev1.PersistentVolume) error {
		if err := s.kube.Get(s.ctx, client.ObjectKeyFromObject(v), v); err != nil {
			return err
		}
		disk, err := s.world.VolumeDisk(s.ctx, v)
		if err != nil {
			return err
		}
		return holds(s.ctx, disk, "has", "*/"+database)
	})
}
