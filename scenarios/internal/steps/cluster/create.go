package cluster

import (
	"errors"
	"fmt"

	"github.com/cucumber/godog"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps/environment"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// DefaultVersion is the version of etcd for a spec that names none.
const DefaultVersion = "v3.7.4"

func creationSteps() []step.Step {
	return step.Topic("Creating a cluster", false,
		step.New(`an etcd cluster `+step.Name+` with (\d+) members? on (\S+) volumes(?: of class `+step.Name+`)?`, `an etcd cluster "demo" with 3 members on 1Gi volumes`, ClusterOnVolumes),
		step.New(`an etcd cluster `+step.Name+` with (\d+) members? and no storage`, `an etcd cluster "demo" with 3 members and no storage`, clusterWithoutStorage),
		step.New(`an etcd cluster `+step.Name+` with:`, `an etcd cluster "demo" with:`, func(s *scene.Scene, name string, spec *godog.DocString) error {
			return ReadyCluster(s, name, spec.Content)
		}),
		step.New(`an etcd cluster `+step.Name+` of the real version (\S+)`, `an etcd cluster "demo" of the real version v3.6.5`, clusterOfVersion, world.RealVersions),
		step.New(`the etcd cluster `+step.Name+` is created with:`, `the etcd cluster "demo" is created with:`, func(s *scene.Scene, name string, spec *godog.DocString) error { return Create(s, name, spec.Content) }),
		step.New(`a cluster `+step.Name+` with the spec (\{.*\}) is refused, mentioning `+step.Texts, `a cluster "demo" with the spec {size: 10} is refused, mentioning "spec.size"`, creationRefused),
	)
}

// ClusterOnVolumes creates a cluster with a claim for each member, and waits until it is ready. An empty class is the
// default one.
func ClusterOnVolumes(s *scene.Scene, name string, size int, volumeSize, class string) error {
	if class != "" {
		class = fmt.Sprintf(", storageClassName: %q", class)
	}
	return ReadyCluster(s, name, fmt.Sprintf("{size: %d, storage: {volumeSize: %q%s}}", size, volumeSize, class))
}

func clusterWithoutStorage(s *scene.Scene, name string, size int) error {
	return ReadyCluster(s, name, fmt.Sprintf("{size: %d}", size))
}

func clusterOfVersion(s *scene.Scene, name, version string) error {
	return errors.Join(ReadyCluster(s, name, fmt.Sprintf("{version: %q, storage: {volumeSize: 1Gi}}", version)), runsVersion(s, version))
}

// ReadyCluster creates a cluster and waits until it is ready.
func ReadyCluster(s *scene.Scene, name, spec string) error {
	if err := Create(s, name, spec); err != nil {
		return err
	}
	return BecomesReady(s)
}

// parseSpec reads the YAML of a spec, or of part of one. It expands {node} and {scratch}, and replaces StorageClass
// names with their real ones. The result is unstructured, since a scenario may give an invalid spec on purpose.
func parseSpec(s *scene.Scene, text string) (map[string]any, error) {
	text, err := environment.Expand(s, text)
	if err != nil {
		return nil, err
	}
	spec := map[string]any{}
	if err := yaml.UnmarshalStrict([]byte(text), &spec); err != nil {
		return nil, fmt.Errorf("the spec is not YAML: %w", err)
	}
	backup, _ := spec["backup"].(map[string]any)
	for _, holder := range []map[string]any{spec, backup} {
		storage, _ := holder["storage"].(map[string]any)
		if class, ok := storage["storageClassName"].(string); ok {
			storage["storageClassName"] = environment.ClassName(s, class)
		}
	}
	return spec, nil
}

// BuildManifest returns an EtcdCluster with the given name and spec in the scenario's namespace. It does not create it.
func BuildManifest(s *scene.Scene, name, text string) (*unstructured.Unstructured, error) {
	spec, err := parseSpec(s, text)
	if err != nil {
		return nil, err
	}
	if spec["version"] == nil {
		spec["version"] = DefaultVersion
	}
	object := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	object.SetGroupVersionKind(scene.ClusterKind)
	object.SetNamespace(s.Namespace())
	object.SetName(name)
	return object, nil
}

// Create creates an EtcdCluster from the YAML of its spec and makes it the current cluster. It does not wait.
func Create(s *scene.Scene, name, spec string) error {
	object, err := BuildManifest(s, name, spec)
	if err != nil {
		return err
	}
	return createFrom(s, object)
}

func createFrom(s *scene.Scene, object *unstructured.Unstructured) error {
	if err := apply(s, object); err != nil {
		return err
	}
	for _, hook := range stateOf(s).afterCreate {
		hook(object)
	}
	return nil
}

// apply creates an EtcdCluster that the scenario treats as a new cluster, with its own keys and its own cluster ID.
func apply(s *scene.Scene, object client.Object) error {
	s.Cluster = s.NewCluster(client.ObjectKeyFromObject(object))
	s.Cluster.Manifest = object
	return applyAgain(s)
}

func applyAgain(s *scene.Scene) error {
	return s.Kube.Create(s.Ctx, s.Cluster.Manifest.DeepCopyObject().(client.Object), client.FieldValidation(metav1.FieldValidationStrict))
}

func applyElsewhere(s *scene.Scene) error {
	var own corev1.Namespace
	if err := s.Kube.Get(s.Ctx, client.ObjectKey{Name: s.Namespace()}, &own); err != nil {
		return err
	}
	namespace, err := s.NewNamespace(metav1.ObjectMeta{GenerateName: "holdfast-", Labels: map[string]string{scene.PodSecurity: own.Labels[scene.PodSecurity]}})
	if err != nil {
		return err
	}
	object := s.Cluster.Manifest.DeepCopyObject().(client.Object)
	object.SetNamespace(namespace)
	return apply(s, object)
}

func creationRefused(s *scene.Scene, name, spec, words string) error {
	object, err := BuildManifest(s, name, spec)
	if err != nil {
		return err
	}
	if err = s.Kube.Create(s.Ctx, object, client.DryRunAll); !apierrors.IsInvalid(err) {
		return errors.Join(errors.New("expected the API to refuse the cluster as invalid, and it did not"), err)
	}
	return step.Mentions(err.Error(), words)
}
