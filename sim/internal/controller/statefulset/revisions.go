package statefulset

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
)

const hashLabel = "controller.kubernetes.io/hash"

// snapshot is the data of a ControllerRevision: a patch that restores the pod template, as kubectl rollout undo
// expects.
type snapshot struct {
	Spec struct {
		Template struct {
			corev1.PodTemplateSpec
			Patch string `json:"$patch"`
		} `json:"template"`
	} `json:"spec"`
}

func revisionOf(pod *corev1.Pod) string { return pod.Labels[appsv1.StatefulSetRevisionLabel] }

func templateOf(revision *appsv1.ControllerRevision) (corev1.PodTemplateSpec, error) {
	var s snapshot
	err := json.Unmarshal(revision.Data.Raw, &s)
	return s.Spec.Template.PodTemplateSpec, err
}

// newRevision returns the ControllerRevision for the StatefulSet's pod template. Its name depends on the template
// alone, so a recreated StatefulSet finds its pods up to date.
func (p *setSync) newRevision() (*appsv1.ControllerRevision, error) {
	var s snapshot
	s.Spec.Template.PodTemplateSpec, s.Spec.Template.Patch = p.set.Spec.Template, "replace"
	data, err := json.Marshal(s)
	sum := fnv.New32a()
	sum.Write(data)
	hash := rand.SafeEncodeString(fmt.Sprint(sum.Sum32()))
	return &appsv1.ControllerRevision{Data: runtime.RawExtension{Raw: data}, ObjectMeta: metav1.ObjectMeta{
		Name: p.set.Name + "-" + hash, Labels: labels.Merge(p.set.Spec.Template.Labels, labels.Set{hashLabel: hash}), Annotations: maps.Clone(p.set.Annotations),
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(p.set, setKind)},
	}}, err
}

// resolveRevisions finds the StatefulSet's current revision, and makes sure that the latest revision is that of its pod
// template.
func (p *setSync) resolveRevisions(ctx context.Context) error {
	if err := p.claimRevisions(ctx); err != nil {
		return err
	}
	wanted, err := p.newRevision()
	if err != nil {
		return err
	}
	wanted.Revision = 1
	for _, revision := range p.revisions {
		wanted.Revision = revision.Revision + 1
		if revision.Name == wanted.Name {
			p.update = revision
		}
		if revision.Name == p.set.Status.CurrentRevision {
			p.current = revision
		}
	}
	client := p.Client.AppsV1().ControllerRevisions(p.set.Namespace)
	if p.update == nil {
		if err := p.checkSetExists(ctx); err != nil {
			return err
		}
		p.update, err = client.Create(ctx, wanted, metav1.CreateOptions{})
	} else if p.update != p.revisions[len(p.revisions)-1] {
		again := p.update.DeepCopy()
		again.Revision = wanted.Revision
		p.update, err = client.Update(ctx, again, metav1.UpdateOptions{})
	}
	p.current = cmp.Or(p.current, p.update)
	return err
}

func (p *setSync) claimRevisions(ctx context.Context) error {
	all, err := p.history.ControllerRevisions(p.set.Namespace).List(p.selector)
	if err != nil {
		return err
	}
	for _, revision := range all {
		if metav1.GetControllerOf(revision) == nil {
			revision = revision.DeepCopy()
			if err := p.setOwned(ctx, revision, true); err != nil {
				return err
			}
			if revision, err = p.Client.AppsV1().ControllerRevisions(p.set.Namespace).Update(ctx, revision, metav1.UpdateOptions{}); err != nil {
				return err
			}
		}
		if metav1.IsControlledBy(revision, p.set) {
			p.revisions = append(p.revisions, revision)
		}
	}
	slices.SortFunc(p.revisions, func(a, b *appsv1.ControllerRevision) int {
		return cmp.Or(cmp.Compare(a.Revision, b.Revision), cmp.Compare(a.Name, b.Name))
	})
	return nil
}

// truncateHistory deletes the oldest unused ControllerRevisions, down to the StatefulSet's revisionHistoryLimit.
func (p *setSync) truncateHistory(ctx context.Context) error {
	used := map[string]bool{p.current.Name: true, p.update.Name: true}
	for _, pod := range p.pods {
		used[revisionOf(pod)] = true
	}
	unused := slices.DeleteFunc(p.revisions, func(r *appsv1.ControllerRevision) bool { return used[r.Name] })
	limit := int(max(0, ptr.Deref(p.set.Spec.RevisionHistoryLimit, 10)))
	for _, revision := range unused[:max(0, len(unused)-limit)] {
		if err := p.Client.AppsV1().ControllerRevisions(p.set.Namespace).Delete(ctx, revision.Name, metav1.DeleteOptions{}); controller.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
