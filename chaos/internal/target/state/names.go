package state

import (
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/sim"
)

// Key names an object in a way that is the same in every run. A star stands for the random end of a generated name, so
// several objects may have one key. A volume has the name of its claim.
type Key struct{ Group, Kind, Namespace, Name string }

// String gives the kind and the name, with the namespace unless it is the default one.
func (k Key) String() string {
	if k.Namespace == "" || k.Namespace == metav1.NamespaceDefault {
		return k.Kind + " " + k.Name
	}
	return k.Kind + " " + k.Namespace + "/" + k.Name
}

// anyName returns the key that stands for all objects of the same kind.
func (k Key) anyName() Key { return Key{Group: k.Group, Kind: k.Kind, Name: "*"} }

func (k Key) is(kinds ...string) bool { return k.Group == "" && slices.Contains(kinds, k.Kind) }

var (
	randomSuffix = regexp.MustCompile(`^[bcdfghjklmnpqrstvwxz2456789]{5}$`)
	timestamp    = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z| ?[+-]\d\d:?\d\d)?( UTC)?( m=[+-][\d.]+)?`)
	// assigned matches what Kubernetes chooses anew in each run. Its hint is in every match, and quicker to look for.
	assigned = []struct {
		hint    string
		pattern *regexp.Regexp
		with    string
	}{
		{":", timestamp, "(time)"},
		{"-", regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`), "(uid)"},
		{".", regexp.MustCompile(`\b\d{1,3}(\.\d{1,3}){3}\b`), "(address)"},
		{"node-", regexp.MustCompile(`^node-\d+$`), "(node)"},
		{"kube-api-access-", regexp.MustCompile(`kube-api-access-\w{5}`), "kube-api-access-*"},
	}
)

func isTime(text string) bool {
	return len(text) > 18 && text[4] == '-' && timestamp.FindString(text) == text
}

// names knows the generated names of one run.
type names struct {
	// generated holds each name and what stands for it, with the latest first, since a name may contain an earlier one.
	generated [][2]string
}

// learn remembers an object's name if it is a generated one.
func (n *names) learn(obj sim.Object) {
	name, prefix := obj.GetName(), obj.GetGenerateName()
	cut := len(name) - 5
	if prefix == "" || cut < 1 || !strings.HasPrefix(prefix, name[:cut]) || !randomSuffix.MatchString(name[cut:]) {
		return
	}
	if hash := obj.GetLabels()[appsv1.DefaultDeploymentUniqueLabelKey]; hash != "" {
		prefix = strings.TrimSuffix(prefix, hash+"-")
	}
	if !slices.ContainsFunc(n.generated, func(known [2]string) bool { return known[0] == name }) {
		n.generated = slices.Insert(n.generated, 0, [2]string{name, n.scrub(prefix) + "*"})
	}
}

// scrub replaces the parts of a text that are chosen anew in each run.
func (n *names) scrub(text string) string {
	for _, known := range n.generated {
		text = strings.ReplaceAll(text, known[0], known[1])
	}
	for _, a := range assigned {
		if strings.Contains(text, a.hint) {
			text = a.pattern.ReplaceAllLiteralString(text, a.with)
		}
	}
	return text
}

func (n *names) keyOf(obj sim.Object) Key {
	kind := obj.GetObjectKind().GroupVersionKind()
	key := Key{Group: kind.Group, Kind: kind.Kind, Namespace: n.scrub(obj.GetNamespace()), Name: n.scrub(obj.GetName())}
	switch obj := obj.(type) {
	case *corev1.Node:
		key.Name = obj.Name
	case *corev1.PersistentVolume:
		if claim := obj.Spec.ClaimRef; claim != nil && key.Name != obj.Name {
			key.Namespace, key.Name = n.scrub(claim.Namespace), "of claim "+n.scrub(claim.Name)
		}
	}
	return key
}

func kindOf(obj sim.Object) string { return obj.GetObjectKind().GroupVersionKind().Kind }

func isReady(obj sim.Object) bool {
	pod, ok := obj.(*corev1.Pod)
	return ok && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}
