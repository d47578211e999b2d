package environment

import (
	"context"
	"fmt"
	"strings"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/sim"
)

// createClass creates a StorageClass that is a copy of the class "expandable" with the given behaviour. Its real name is
// unique to the scenario.
func createClass(s *scene.Scene, name, behaviour string) error {
	var model storagev1.StorageClass
	if err := s.Kube.Get(s.Ctx, client.ObjectKey{Name: "expandable"}, &model); err != nil {
		return err
	}
	class := model.DeepCopy()
	class.ObjectMeta = metav1.ObjectMeta{Name: s.Unique(name)}
	modes := map[string]string{"expands only detached volumes": "offline", "expands slowly": "slow", "never answers": "never", "fails": "error"}
	switch limit, limited := strings.CutPrefix(behaviour, "fails above "); {
	case limited:
		class.Parameters = map[string]string{sim.MaxSizeParameter: limit}
	case modes[behaviour] != "":
		class.Parameters = map[string]string{sim.ExpansionParameter: modes[behaviour]}
	case behaviour == "cannot expand":
		class.AllowVolumeExpansion = nil
	case strings.HasSuffix(behaviour, "no provisioner"):
		class.Provisioner, class.AllowVolumeExpansion, class.Parameters = "kubernetes.io/no-provisioner", nil, nil
	}
	if strings.HasPrefix(behaviour, "binds at once") {
		class.VolumeBindingMode = new(storagev1.VolumeBindingImmediate)
	}
	if behaviour == "never answers" {
		s.Recorder.SetObstacle(class.Name, "ResizerSilent")
	} else if strings.HasPrefix(behaviour, "fails") {
		s.Recorder.SetObstacle(class.Name, "ExpansionFailed")
	}
	stateOf(s).classes[name] = class.Name
	s.AddCleanup(func(ctx context.Context) error { return s.Kube.Delete(ctx, class) })
	return s.Kube.Create(s.Ctx, class)
}

// ClassName returns the real name of a StorageClass that the scenario has created. Any other name is returned as it is.
func ClassName(s *scene.Scene, name string) string {
	if own, ok := stateOf(s).classes[name]; ok {
		return own
	}
	return name
}

func allowExpansion(s *scene.Scene, name string) error {
	if stateOf(s).classes[name] == "" {
		return fmt.Errorf("class %q is not one that this scenario has made", name)
	}
	return s.Merge(&storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: stateOf(s).classes[name]}}, `{"allowVolumeExpansion":true}`)
}
