package cluster

import (
	"encoding/json"
	"errors"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
)

// export saves the EtcdCluster as kubectl get would. It keeps the annotations, and drops the metadata that the API refuses
// in a new object.
func export(s *scene.Scene) error {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(scene.ClusterKind)
	err := s.Kube.Get(s.Ctx, s.Cluster.Key, object)
	object.SetUID("")
	object.SetResourceVersion("")
	object.SetManagedFields(nil)
	stateOf(s).exported = object
	return err
}

// applyExport applies the EtcdCluster that export has saved, with the YAML fields in added merged into its spec. If
// those ask for a restore, the result counts as a new cluster. Otherwise it creates the same cluster again or, if that
// still exists, resets its spec and annotations.
func applyExport(s *scene.Scene, added string) error {
	if stateOf(s).exported == nil {
		return errors.New("no earlier step has exported the cluster")
	}
	object := stateOf(s).exported.DeepCopy()
	more, err := parseSpec(s, added)
	if err != nil {
		return err
	}
	maps.Copy(object.Object["spec"].(map[string]any), more)
	if more["restore"] != nil {
		return createFrom(s, object)
	}
	if err := s.Kube.Create(s.Ctx, object.DeepCopy()); client.IgnoreAlreadyExists(err) != nil || err == nil {
		return err
	}
	patch, err := json.Marshal(map[string]any{"spec": object.Object["spec"], "metadata": map[string]any{"annotations": object.GetAnnotations()}})
	return errors.Join(err, s.Merge(s.Cluster.Object(), string(patch)))
}
