package state

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/holdfast-etcd/holdfast/sim"
)

// Rule names objects, or one field of them, that are not compared. A star matches any text, and an empty name any object.
type Rule struct{ Kind, Name, Field string }

// rule is a compiled [Rule]. field is nil for whole objects.
type rule struct{ kind, name, field *regexp.Regexp }

func compile(rules []Rule) (compiled []rule) {
	glob := func(text, end string) *regexp.Regexp {
		return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(text), `\*`, ".*") + end)
	}
	for _, r := range rules {
		c := rule{kind: glob(r.Kind, "$"), name: glob("*", "")}
		if r.Name != "" {
			c.name = glob(r.Name, "$")
		}
		if r.Field != "" {
			c.field = glob(r.Field, "$")
		}
		compiled = append(compiled, c)
	}
	return compiled
}

func (r rule) covers(key Key) bool {
	return r.kind.MatchString(key.Kind) && (r.name.MatchString(key.Name) || r.name.MatchString(key.Namespace+"/"+key.Name))
}

// IsLock reports whether an object is one by which a leader is elected.
func IsLock(obj sim.Object) bool {
	_, annotated := obj.GetAnnotations()[resourcelock.LeaderElectionRecordAnnotationKey]
	return annotated || obj.GetObjectKind().GroupVersionKind().Group == "coordination.k8s.io"
}

// Compared reports whether an object says anything about an operator's work. Events, locks, the history of workloads,
// and what follows from the pods' addresses do not.
func Compared(obj sim.Object) bool {
	kind := obj.GetObjectKind().GroupVersionKind()
	owner := metav1.GetControllerOfNoCopy(obj)
	switch kind.GroupKind().String() {
	case "Event", "Event.events.k8s.io", "ControllerRevision.apps", "CustomResourceDefinition.apiextensions.k8s.io", "Endpoints":
		return false
	case "ReplicaSet.apps", "EndpointSlice.discovery.k8s.io":
		return owner == nil || !slices.Contains([]string{"Deployment", "Service"}, owner.Kind)
	case "ClusterRole.rbac.authorization.k8s.io", "ClusterRoleBinding.rbac.authorization.k8s.io":
		return obj.GetLabels()["kubernetes.io/bootstrapping"] == "" && !strings.HasPrefix(obj.GetName(), "system:")
	}
	return !IsLock(obj)
}

// holdsData reports whether a deletion of the object by anybody loses data.
func holdsData(key Key) bool { return key.is("PersistentVolumeClaim", "PersistentVolume", "Secret") }

// isDisposable reports whether an operator may delete the object and make it again as part of a retry.
func isDisposable(key Key) bool { return key.is("Pod") || key.Group == "batch" && key.Kind == "Job" }

// isStarting reports whether an object is a pod that is neither ready nor finished.
func isStarting(obj sim.Object) bool {
	pod, ok := obj.(*corev1.Pod)
	return ok && !isReady(pod) && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}
