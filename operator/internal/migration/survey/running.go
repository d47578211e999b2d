package survey

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/convert"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/objects"
)

// The older operators apply most changes to their cluster object late or never, and one adds settings of its own. So
// the EtcdCluster is built from what a pod actually runs: the migration neither activates a pending setting nor loses
// an active one.

// NewestOldPod returns the old operator's most recently created pod, which reflects the most changes of its object. It
// returns nil if no old pod is left.
func NewestOldPod(members []Member) (newest *corev1.Pod) {
	for _, member := range members {
		if render.IsLegacyPod(member.Pod) && (newest == nil || newest.CreationTimestamp.Before(&member.Pod.CreationTimestamp)) {
			newest = member.Pod
		}
	}
	return newest
}

// imageOf returns the repository and the tag of a pod's etcd image, and ignores a digest. The tag is empty if there is
// none.
func imageOf(pod *corev1.Pod) (repository, tag string) {
	image, _, _ := strings.Cut(etcdContainer(pod).Image, "@")
	if i := strings.LastIndex(image, ":"); i > strings.LastIndex(image, "/") {
		return image[:i], image[i+1:]
	}
	return image, ""
}

// fieldValue is a field of the old object, by its path with dots.
type fieldValue struct {
	path  string
	value any
}

// runningFields returns the values that the old object's fields would need in order to describe the given pod.
func runningFields(m *objects.Pair, pod *corev1.Pod) []fieldValue {
	etcd := etcdContainer(pod)
	repository, tag := imageOf(pod)
	fields, podSpec := []fieldValue{
		{"spec.imageRegistry", repository}, {"spec.version", tag}, {"spec.etcdOptions", chosenOptions(etcd.Args)},
	}, "spec.podTemplate.spec"
	if !m.From.InPlace() {
		fields, podSpec = []fieldValue{
			{"spec.repository", repository}, {"spec.version", strings.TrimPrefix(tag, "v")}, {"spec.pod.etcdEnv", etcd.Env}, {"spec.pod.resources", etcd.Resources},
		}, "spec.pod"
	}
	return append(fields,
		fieldValue{podSpec + ".nodeSelector", pod.Spec.NodeSelector},
		fieldValue{podSpec + ".affinity", pod.Spec.Affinity},
		fieldValue{podSpec + ".tolerations", slices.DeleteFunc(slices.Clone(pod.Spec.Tolerations), isDefaultToleration)})
}

// isDefaultToleration matches the two tolerations that Kubernetes gives every pod.
func isDefaultToleration(t corev1.Toleration) bool {
	const defaultSeconds = 300
	return (t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeUnreachable) && t.TolerationSeconds != nil && *t.TolerationSeconds == defaultSeconds
}

var flagName = regexp.MustCompile(`^--?([^= ]+)`)

// chosenOptions returns the arguments of etcd that the user chose, without those that the old operator sets by itself.
// A flag's value may be an item of its own.
func chosenOptions(args []string) (options []string) {
	chosen := true
	for _, arg := range args {
		if name := flagName.FindStringSubmatch(arg); name != nil {
			chosen = !convert.SetByOperator(name[1])
		}
		if chosen {
			options = append(options, arg)
		}
	}
	return options
}

// asItRuns returns a copy of the old object with the pod's values in the place of its own. The notes say what that
// changes.
func asItRuns(m *objects.Pair, pod *corev1.Pod) (old *unstructured.Unstructured, notes []string, err error) {
	old = m.Old.DeepCopy()
	unstructured.RemoveNestedField(old.Object, "spec", "paused")
	if pod == nil {
		return old, nil, nil
	}
	// antiAffinity is dropped because the pod's own affinity includes it, if it took effect.
	unstructured.RemoveNestedField(old.Object, "spec", "pod", "antiAffinity")
	for _, field := range runningFields(m, pod) {
		text, err := json.Marshal(field.value)
		var running any
		if err == nil {
			err = utiljson.Unmarshal(text, &running)
		}
		if err != nil {
			return nil, nil, err
		}
		path := strings.Split(field.path, ".")
		asked, _, _ := unstructured.NestedFieldNoCopy(old.Object, path...)
		if isEmpty(asked) && isEmpty(running) || equality.Semantic.DeepEqual(asked, running) {
			continue
		}
		if err := unstructured.SetNestedField(old.Object, running, path...); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", field.path, err)
		}
		notes = append(notes, fmt.Sprintf("the copy takes %s from pod %s, and not from the old object: %s", field.path, pod.Name, text))
	}
	return old, notes, nil
}

func isEmpty(value any) bool {
	mapping, isMapping := value.(map[string]any)
	list, isList := value.([]any)
	return value == nil || isMapping && len(mapping) == 0 || isList && len(list) == 0
}
