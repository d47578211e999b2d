package live

import (
	"errors"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/objects"
)

// printManifest shows the live cluster as a manifest. The result of converting the old manifest may differ from it,
// since only the pods tell what the members ran.
func printManifest(m *objects.Pair) error {
	if m.Cluster == nil {
		return errors.New("the EtcdCluster has been deleted")
	}
	manifest := v1alpha1.EtcdCluster{
		ObjectMeta: metav1.ObjectMeta{Name: m.Cluster.Name, Namespace: m.Cluster.Namespace, Labels: m.Cluster.Labels, Annotations: maps.Clone(m.Cluster.Annotations)},
		Spec:       m.Cluster.Spec,
	}
	manifest.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("EtcdCluster"))
	maps.DeleteFunc(manifest.Annotations, func(key, _ string) bool {
		return key == corev1.LastAppliedConfigAnnotation || strings.HasPrefix(key, v1alpha1.GroupVersion.Group+"/")
	})
	text, err := yaml.Marshal(manifest)
	if err == nil {
		m.Say("Put this in the place of its old manifest:\n---\n%s", strings.TrimSpace(string(text)))
	}
	return err
}
