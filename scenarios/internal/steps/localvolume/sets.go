package localvolume

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/evidence"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/history"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps/cluster"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps/environment"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps/storage"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// volumeSetSteps returns the Gherkin steps about a LocalVolumeSet. A path in them is relative to the scenario's own
// directory on the nodes, unless it starts with a slash.
func volumeSetSteps() []step.Step {
	const local = world.LocalVolumes
	return append(step.Topic("Local volumes", false,
		step.New(`every node has the director(?:y|ies) `+step.Texts, `every node has the directories "a" and "b"`, makeDirectories, local),
		step.New(`the first node has the file `+step.Name, `the first node has the file "a/precious"`, createFile, local),
		step.New(`the first node has a link `+step.Name+` to `+step.Name, `the first node has a link "a" to "../.."`, createLink, local),
		step.New(`the first node (still has|no longer has) `+step.Name, `the first node still has "a/precious"`, nodeHas, local),
		step.New(`a LocalVolumeSet `+step.Name+` of class `+step.Name+` with policy (Retain|Delete) offers `+step.Texts+` on (every|the first) node`, `a LocalVolumeSet "disks" of class "local" with policy Delete offers "a" on every node`, createSet, local),
		step.New(`the set's paths are changed to `+step.Texts, `the set's paths are changed to "a"`, changePaths, local),
		step.New(`the set has (\d+) (Available|Bound|Released|Failed) volumes?`, `the set has 3 Available volumes`, setCounts, local),
		step.New(`the set's condition `+step.Condition, `the set's condition Ready is False with reason PathUnusable`, setCondition, local),
		step.New(`a (Normal|Warning) event (\w+) of the set mentions `+step.Texts, `a Warning event DeletionBlocked of the set mentions "delete the claim"`, setEvent, local),
		step.New(`the set is deleted`, `the set is deleted`, func(s *scene.Scene) error { return s.Kube.Delete(s.Ctx, currentSet(s)) }, local),
		step.New(`the set is gone, with all its volumes`, `the set is gone, with all its volumes`, setGone, local),
		step.New(`the set's volumes (are deleted|have their claimRef cleared|are marked Failed)`, `the set's volumes have their claimRef cleared`, onSetVolumes, local),
	), tenantSteps()...)
}

func currentSet(s *scene.Scene) *v1alpha1.LocalVolumeSet {
	return &v1alpha1.LocalVolumeSet{ObjectMeta: metav1.ObjectMeta{Name: cmp.Or(stateOf(s).set, s.Unique("none"))}}
}

func onNodes(s *scene.Scene, first bool, do func(world.Disk) error) error {
	workers, err := environment.WorkerNodes(s)
	if err != nil {
		return err
	}
	if first {
		workers = workers[:1]
	}
	for _, node := range workers {
		disk, err := s.World.NodeDisk(s.Ctx, node.Name, s.Scratch())
		if err == nil {
			err = do(disk)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func checkRelativePath(name string) error {
	return scene.Expect(path.Clean("/"+name) == "/"+name, "%q must be a plain path in the scenario's directory", name)
}

func makeDirectories(s *scene.Scene, names string) error {
	return errors.Join(environment.UseScratch(s), onNodes(s, false, func(d world.Disk) (err error) {
		for _, name := range step.Quoted(names) {
			if err = cmp.Or(err, checkRelativePath(name)); err == nil {
				err = d.MakeDir(s.Ctx, name, 0o777)
			}
		}
		return err
	}))
}

func createFile(s *scene.Scene, name string) error {
	if err := checkRelativePath(name); err != nil {
		return err
	}
	return onNodes(s, true, func(d world.Disk) error { return d.Write(s.Ctx, name, []byte("old bytes\n")) })
}

func createLink(s *scene.Scene, name, target string) error {
	if err := checkRelativePath(name); err != nil {
		return err
	}
	return onNodes(s, true, func(d world.Disk) error { return errors.Join(d.Remove(s.Ctx, name), d.Symlink(s.Ctx, target, name)) })
}

func nodeHas(s *scene.Scene, verb, pattern string) error {
	verb = map[string]string{"still has": "has", "no longer has": "lacks"}[verb]
	return onNodes(s, true, func(d world.Disk) error { return storage.CheckDisk(s.Ctx, d, verb, pattern) })
}

func nodePaths(s *scene.Scene, list string) []string {
	paths := step.Quoted(list)
	for i, p := range paths {
		if !strings.HasPrefix(p, "/") {
			paths[i] = s.Scratch() + "/" + p
		}
	}
	return paths
}

func createSet(s *scene.Scene, name, class, policy, paths, which string) error {
	workers, err := environment.WorkerNodes(s)
	if err != nil {
		return err
	}
	if stateOf(s).set == "" {
		if err := s.Recorder.Watch("", &v1alpha1.LocalVolumeSetList{}); err != nil {
			return err
		}
		s.MoreEvidence = append(s.MoreEvidence, func() []evidence.Selection {
			return []evidence.Selection{
				{List: &v1alpha1.LocalVolumeSetList{}, Option: client.InNamespace("")},
				{List: &corev1.PersistentVolumeList{}, Option: client.MatchingLabels{v1alpha1.LabelVolumeSet: stateOf(s).set}},
			}
		})
	}
	*stateOf(s) = state{set: s.Unique(name), class: environment.ClassName(s, class)}
	set := currentSet(s)
	set.Spec = v1alpha1.LocalVolumeSetSpec{
		StorageClassName: stateOf(s).class, ReclaimPolicy: corev1.PersistentVolumeReclaimPolicy(policy),
		Capacity: resource.MustParse("1Gi"), Paths: nodePaths(s, paths),
	}
	if which == "the first" {
		workers = workers[:1]
	}
	// Label the nodes and select them, or the LocalVolumeSet would also use control plane nodes, which lack its
	// directories.
	label := "holdfast-chaos/" + set.Name
	set.Spec.NodeSelector = map[string]string{label: "true"}
	for _, node := range workers {
		s.AddCleanup(func(context.Context) error {
			return s.Merge(&node, fmt.Sprintf(`{"metadata":{"labels":{%q:null}}}`, label))
		})
		if err := s.Merge(&node, fmt.Sprintf(`{"metadata":{"labels":{%q:"true"}}}`, label)); err != nil {
			return err
		}
	}
	s.AddCleanup(func(ctx context.Context) error { return removeSet(s, ctx, set) })
	return s.Kube.Create(s.Ctx, set)
}

// removeSet deletes a LocalVolumeSet and removes the finalizers of its volumes. It does not wait for them to be wiped,
// since the scenario may have made every wipe fail.
func removeSet(s *scene.Scene, ctx context.Context, set *v1alpha1.LocalVolumeSet) error {
	if err := s.Kube.Delete(ctx, set); client.IgnoreNotFound(err) != nil {
		return err
	}
	return s.Eventually("set "+set.Name+" to be gone", func() error {
		var list corev1.PersistentVolumeList
		errs := []error{s.Kube.List(ctx, &list, client.MatchingLabels{v1alpha1.LabelVolumeSet: set.Name})}
		for _, v := range list.Items {
			errs = append(errs, client.IgnoreNotFound(s.Kube.Delete(ctx, &v)), client.IgnoreNotFound(s.Merge(&v, `{"metadata":{"finalizers":null}}`)))
		}
		err := s.Kube.Get(ctx, client.ObjectKeyFromObject(set), set)
		return errors.Join(append(errs, scene.Expect(apierrors.IsNotFound(err), "it is there, with the finalizers %v", set.Finalizers))...)
	})
}

func changePaths(s *scene.Scene, paths string) error {
	list, err := json.Marshal(nodePaths(s, paths))
	return errors.Join(err, s.Merge(currentSet(s), fmt.Sprintf(`{"spec":{"paths":%s}}`, list)))
}

func setStatus(s *scene.Scene, expected string, check func(v1alpha1.LocalVolumeSetStatus) error) error {
	return s.Eventually(expected, func() error {
		set := currentSet(s)
		if err := s.Kube.Get(s.Ctx, client.ObjectKeyFromObject(set), set); err != nil {
			return err
		}
		if err := errors.Join(check(set.Status), scene.Expect(set.Status.ObservedGeneration == set.Generation, "status is of an older spec")); err != nil {
			return fmt.Errorf("%w; status has: %s", err, history.DescribeConditions(set.Status.Conditions))
		}
		return nil
	})
}

func setVolumes(s *scene.Scene) ([]corev1.PersistentVolume, error) {
	var list corev1.PersistentVolumeList
	err := s.Kube.List(s.Ctx, &list, client.MatchingLabels{v1alpha1.LabelVolumeSet: currentSet(s).Name})
	return list.Items, err
}

// setCounts waits until the LocalVolumeSet has count volumes in the given phase, and its status says the same.
func setCounts(s *scene.Scene, count int32, phase string) error {
	return setStatus(s, fmt.Sprint(count, " volumes that are ", phase), func(status v1alpha1.LocalVolumeSetStatus) error {
		said := map[string]int32{"Available": status.Available, "Bound": status.Bound, "Released": status.Released, "Failed": status.Failed}[phase]
		volumes, err := setVolumes(s)
		var there int32
		for _, v := range volumes {
			if string(v.Status.Phase) == phase && v.DeletionTimestamp == nil {
				there++
			}
		}
		return errors.Join(err, scene.Expect(said == count && there == count, "%d, and status says %d", there, said))
	})
}

func setCondition(s *scene.Scene, kind, status, reason, words string) error {
	return setStatus(s, fmt.Sprintf("%s=%s %s %s", kind, status, reason, words), func(got v1alpha1.LocalVolumeSetStatus) error {
		return cluster.MatchCondition(got.Conditions, kind, status, reason, words)
	})
}

func setEvent(s *scene.Scene, kind, reason, words string) error {
	return cluster.AwaitEventAbout(s, client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: currentSet(s).Name}, kind, reason, words)
}

func setGone(s *scene.Scene) error {
	if err := s.AwaitGone(currentSet(s)); err != nil {
		return err
	}
	volumes, err := setVolumes(s)
	return errors.Join(err, scene.Expect(len(volumes) == 0, "expected no volume\nfound %d", len(volumes)))
}

func onSetVolumes(s *scene.Scene, what string) error {
	volumes, err := setVolumes(s)
	for _, v := range volumes {
		var failure error
		switch what {
		case "are deleted":
			failure = s.Kube.Delete(s.Ctx, &v)
		case "are marked Failed":
			failure = storage.MarkFailed(s, &v)
		default:
			failure = s.Merge(&v, `{"spec":{"claimRef":null}}`)
		}
		if !apierrors.IsNotFound(failure) {
			err = errors.Join(err, failure)
		}
	}
	return err
}
