package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cucumber/godog"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/invariant"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

func changeSteps() []step.Step {
	return step.Topic("Changing and deleting a cluster", true,
		step.New(`([a-z][a-zA-Z.]*) is set to (.+)`, `storage.volumeSize is set to 2Gi`, SetField),
		step.New(`the spec is changed to:`, `the spec is changed to:`, func(s *scene.Scene, doc *godog.DocString) error { return changeSpec(s, doc.Content) }),
		step.New(`the cluster is scaled to (\d+)`, `the cluster is scaled to 5`, scale),
		step.New(`the cluster is deleted( in the foreground)?`, `the cluster is deleted`, deleteCluster),
		step.New(`the cluster's finalizer is removed by force`, `the cluster's finalizer is removed by force`, forceFinalizer),
		step.New(`the same manifest is applied again`, `the same manifest is applied again`, applyAgain),
		step.New(`the same manifest is applied in another namespace`, `the same manifest is applied in another namespace`, applyElsewhere),
		step.New(`the cluster is exported with kubectl get`, `the cluster is exported with kubectl get`, export),
		step.New(`the export is applied(?: with the spec (\{.*\}) added)?`, `the export is applied with the spec {size: 3} added`, applyExport),
		step.New(`the StatefulSet is restarted with kubectl rollout`, `the StatefulSet is restarted with kubectl rollout`, rolloutRestart),
		step.New(`the namespace is deleted`, `the namespace is deleted`, DeleteNamespace),
		step.New(`the namespace is gone`, `the namespace is gone`, NamespaceGone),
		step.New(`the namespace is created again`, `the namespace is created again`, CreateNamespaceAgain),
		step.New(`the cluster is gone`, `the cluster is gone`, func(s *scene.Scene) error { return s.AwaitGone(s.Cluster.Object()) }),
		step.New(`nothing of the cluster is left( but its claims)?`, `nothing of the cluster is left`, nothingLeft),
		step.New(`its volumes are gone`, `its volumes are gone`, volumesGone, world.ClusterWide),
	)
}

// SetField changes one field of the spec. The field is a path with dots, and the value is YAML.
func SetField(s *scene.Scene, field, value string) error {
	for _, key := range slices.Backward(strings.Split(field, ".")) {
		value = fmt.Sprintf("{%s: %s}", key, value)
	}
	return changeSpec(s, value)
}

func changeSpec(s *scene.Scene, text string) error {
	spec, err := parseSpec(s, text)
	if err != nil {
		return err
	}
	patch, err := json.Marshal(map[string]any{"spec": spec})
	if err != nil {
		return err
	}
	return s.Kube.Patch(s.Ctx, s.Cluster.Object(), client.RawPatch(client.Merge.Type(), patch), client.FieldValidation(metav1.FieldValidationStrict))
}

// scale changes the size through the scale subresource, as kubectl scale does.
func scale(s *scene.Scene, size int32) error {
	patch := client.RawPatch(client.Merge.Type(), fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, size))
	return s.Kube.SubResource("scale").Patch(s.Ctx, s.Cluster.Object(), patch, client.WithSubResourceBody(&autoscalingv1.Scale{}))
}

func rolloutRestart(s *scene.Scene) error {
	patch := fmt.Sprintf(`{"spec":{"template":{"metadata":{"annotations":{"kubectl.kubernetes.io/restartedAt":%q}}}}}`, time.Now().Format(time.RFC3339))
	return s.Merge(&appsv1.StatefulSet{ObjectMeta: s.Cluster.Meta(s.Cluster.Key.Name)}, patch)
}

func deleteCluster(s *scene.Scene, foreground string) error {
	policy := metav1.DeletePropagationBackground
	if foreground != "" {
		policy = metav1.DeletePropagationForeground
	}
	return errors.Join(rememberTerminating(s), s.ListVolumes(), s.Kube.Delete(s.Ctx, s.Cluster.Object(), client.PropagationPolicy(policy)))
}

func forceFinalizer(s *scene.Scene) error {
	s.Cluster.Record.Note(func(c *recorder.Cluster) { c.Abandoned = true })
	return s.Merge(s.Cluster.Object(), `{"metadata":{"finalizers":null}}`)
}

func nothingLeft(s *scene.Scene, butClaims string) error {
	return s.Eventually("nothing of the cluster to be left", func() error {
		objects, err := s.Cluster.Fingerprints()
		cluster, _ := s.Cluster.Record.Latest()
		left := invariant.Leftovers(cluster, slices.Sorted(maps.Keys(objects)), butClaims != "")
		return errors.Join(err, scene.Expect(len(left) == 0, "%v", left))
	})
}

// oldVolumes returns the PersistentVolumes that the claims were bound to when the cluster first became ready. Only their
// names are set.
func oldVolumes(s *scene.Scene) ([]*corev1.PersistentVolume, error) {
	var volumes []*corev1.PersistentVolume
	for _, name := range slices.Sorted(maps.Keys(s.Cluster.Baseline.Claims)) {
		volumes = append(volumes, &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: s.Cluster.Baseline.Claims[name].Spec.VolumeName}})
	}
	return volumes, scene.Expect(len(volumes) > 0, "the cluster has had no volumes")
}

// EachOldVolume calls do for each volume that the cluster had when it first became ready, and stops at the first error.
func EachOldVolume(s *scene.Scene, do func(*corev1.PersistentVolume) error) error {
	volumes, err := oldVolumes(s)
	for _, volume := range volumes {
		if err == nil {
			err = do(volume)
		}
	}
	return err
}

func volumesGone(s *scene.Scene) error {
	return EachOldVolume(s, func(v *corev1.PersistentVolume) error { return s.AwaitGone(v) })
}

// rememberTerminating saves the EtcdCluster as it will look once it is deleted, so that a later Gherkin step can give
// the operator a stale cache that still shows it.
func rememberTerminating(s *scene.Scene) (err error) {
	cluster, err := s.Cluster.Get()
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	cluster.SetGroupVersionKind(scene.ClusterKind)
	cluster.DeletionTimestamp = new(metav1.Now())
	stateOf(s).terminating, err = json.Marshal(cluster)
	return err
}
