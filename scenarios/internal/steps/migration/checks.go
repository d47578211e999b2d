package migration

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	admission "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/oldoperator"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
)

func migrationSteps() []step.Step {
	return step.Topic("Migration", true,
		step.New(`the old object is frozen`, `the old object is frozen`, onOld(isFrozen)),
		step.New(`nothing is frozen`, `nothing is frozen`, onOld(nothingIsFrozen)),
		step.New(`the old cluster is as it was`, `the old cluster is as it was`, onOld(oldAsItWas)),
		step.New(`a watcher of the old kind has seen no DELETE`, `a watcher of the old kind has seen no DELETE`, onOld(noDeleteSeen)),
		step.New(`a watcher of the old kind sees the DELETE`, `a watcher of the old kind sees the DELETE`, onOld(deleteSeen)),
		step.New(`no old pod has restarted`, `no old pod has restarted`, onOld(oldPodsRun)),
		step.New(`no old pod is left, and every old claim is`, `no old pod is left, and every old claim is`, onOld(oldPodsAreGone)),
		step.New(`every member has had its name throughout`, `every member has had its name throughout`, onOld(namesHaveLasted)),
		step.New(`no member has ever listened in plain text`, `no member has ever listened in plain text`, onOld(neverPlainText)),
	)
}

// isFrozen checks that the API refuses to change or delete the older operator's EtcdCluster, even for an administrator.
func isFrozen(s *scene.Scene, old *oldCluster) (err error) {
	attempts := map[string]error{
		"a change":                     s.Merge(old.Object(), `{"spec":{"size":5}}`),
		"a deletion":                   s.Kube.Delete(s.Ctx, old.Object()),
		"a deletion of the collection": s.Kube.DeleteAllOf(s.Ctx, old.Object(), client.InNamespace(old.Key.Namespace)),
	}
	if old.API == oldoperator.EtcdIO {
		attempts["a change of status"] = s.Kube.Status().Patch(s.Ctx, old.Object(), client.RawPatch(client.Merge.Type(), []byte(`{"status":{"memberCount":5}}`)))
	}
	for what, answer := range attempts {
		err = errors.Join(err, scene.Expect(apierrors.IsForbidden(answer) && strings.Contains(answer.Error(), "is migrating"), "expected %s to be refused by the freeze\nfound: %v", what, answer))
	}
	return err
}

func nothingIsFrozen(s *scene.Scene, old *oldCluster) (err error) {
	for _, list := range []client.ObjectList{&admission.ValidatingAdmissionPolicyList{}, &admission.ValidatingAdmissionPolicyBindingList{}} {
		err = errors.Join(err, s.Kube.List(s.Ctx, list), meta.EachListItem(list, func(o runtime.Object) error {
			name := o.(client.Object).GetName()
			return scene.Expect(!strings.Contains(name, old.Key.Namespace), "expected no admission policy or binding\nfound: %s", name)
		}))
	}
	return err
}

// takeInventory describes every object in the namespace that a migration could change, keyed by kind and name.
func takeInventory(s *scene.Scene, old *oldCluster) (map[string]string, error) {
	lists, olds := scene.OwnedLists(), &unstructured.UnstructuredList{}
	olds.SetGroupVersionKind(old.API.Kind())
	lists["Secret"], lists["EtcdCluster"], lists["old object"] = &corev1.SecretList{}, &v1alpha1.EtcdClusterList{}, olds
	found := map[string]string{}
	var err error
	for kind, list := range lists {
		// Ignore NotFound, which listing the older operator's EtcdClusters returns once their CRD has been deleted.
		err = errors.Join(err, client.IgnoreNotFound(s.Kube.List(s.Ctx, list, client.InNamespace(old.Key.Namespace))), meta.EachListItem(list, func(item runtime.Object) error {
			o := item.(client.Object)
			var spec any
			switch o := o.(type) {
			case *corev1.Service:
				spec = o.Spec
			case *appsv1.StatefulSet:
				spec = o.Spec
			case *unstructured.Unstructured:
				spec = o.Object["spec"]
			}
			content, err := json.Marshal(spec)
			owners, ownersErr := json.Marshal(o.GetOwnerReferences())
			if o.GetLabels()["name"] != oldoperator.Name && o.GetName() != "kube-root-ca.crt" {
				found[kind+" "+o.GetName()] = fmt.Sprintf("%s, labels %v, annotations %v, finalizers %v, owners %s, spec %s", o.GetUID(), o.GetLabels(), o.GetAnnotations(), o.GetFinalizers(), owners, content)
			}
			return errors.Join(err, ownersErr)
		}))
	}
	return found, err
}

// oldAsItWas checks that the namespace is as it was before the migration. It does not wait, since `kubectl holdfast
// migrate` must have finished its work by the time it returns.
func oldAsItWas(s *scene.Scene, old *oldCluster) error {
	now, err := takeInventory(s, old)
	all := maps.Clone(now)
	maps.Copy(all, old.inventory)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		err = errors.Join(err, scene.Expect(now[name] == old.inventory[name], "expected %s to be: %s\nfound: %s", name, old.inventory[name], now[name]))
	}
	return errors.Join(err, nothingIsFrozen(s, old))
}

func (o *oldCluster) hasSeenDeletes(wanted int) error {
	count := 0
	err := o.observer.replay(func(c recorder.Change, _ endpoints) {
		if _, isOld := c.Object.(*unstructured.Unstructured); isOld && c.Gone {
			count++
		}
	})
	if err != nil {
		return scene.PermanentError{Err: err}
	}
	return scene.Expect(count == wanted, "the watcher has seen %d, and not %d", count, wanted)
}

func noDeleteSeen(s *scene.Scene, old *oldCluster) error {
	return errors.Join(s.Kube.Get(s.Ctx, old.Key, old.Object()), old.hasSeenDeletes(0))
}

func deleteSeen(s *scene.Scene, old *oldCluster) error {
	return s.Eventually("one DELETE", func() error { return old.hasSeenDeletes(1) })
}

func oldPodsRun(s *scene.Scene, old *oldCluster) (err error) {
	for name, before := range old.pods {
		now, readErr := s.Cluster.Pod(name)
		same := now.UID == before.UID && now.DeletionTimestamp == nil && recorder.Running(now) && recorder.Restarts(now) == recorder.Restarts(&before)
		err = errors.Join(err, readErr, scene.Expect(same, "expected pod %s to run on\nfound that it has ended or restarted", name))
	}
	return err
}

func oldPodsAreGone(s *scene.Scene, old *oldCluster) error {
	return s.Eventually("the old claims without the old pods", func() error {
		now, err := takeInventory(s, old)
		for name, before := range old.inventory {
			uid, _, _ := strings.Cut(before, ",")
			switch kind, _, _ := strings.Cut(name, " "); kind {
			case "Pod":
				err = errors.Join(err, scene.Expect(!strings.HasPrefix(now[name], uid), "%s is there", name))
			case "PersistentVolumeClaim":
				err = errors.Join(err, scene.Expect(strings.HasPrefix(now[name], uid), "%s has gone", name))
			}
		}
		return err
	})
}

// namesHaveLasted checks that the headless Service has selected every running pod throughout the migration, since a pod
// has a DNS record only while it is selected.
func namesHaveLasted(_ *scene.Scene, old *oldCluster) (err error) {
	gap := old.observer.replay(func(c recorder.Change, then endpoints) {
		for name, pod := range then.pods {
			if err == nil && recorder.Running(pod) && !then.selects(old.Key.Name, pod) {
				err = fmt.Errorf("expected the Service %s always to select pod %s\nfound that it did not, after a change of %T %s", old.Key.Name, name, c.Object, c.Object.GetName())
			}
		}
	})
	return errors.Join(gap, err)
}

func neverPlainText(_ *scene.Scene, old *oldCluster) error {
	plain := map[string]bool{}
	gap := old.observer.replay(func(_ recorder.Change, then endpoints) {
		for name, pod := range then.pods {
			etcd := pod.Spec.Containers[0]
			if slices.ContainsFunc(slices.Concat(etcd.Command, etcd.Args), func(arg string) bool {
				return strings.Contains(arg, "http://") && !strings.HasPrefix(arg, "--listen-metrics-urls=")
			}) {
				plain[name] = true
			}
		}
	})
	return errors.Join(gap, scene.Expect(len(plain) == 0, "expected only https in the members' URLs\nfound http in those of %v", slices.Sorted(maps.Keys(plain))))
}
