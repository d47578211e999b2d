package render

import (
	"cmp"
	"maps"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/state"
)

// annotationRestartedAt is what `kubectl rollout restart` sets in a StatefulSet's pod template.
const annotationRestartedAt = "kubectl.kubernetes.io/restartedAt"

// SameProcess reports whether replacing the applied spec's etcd settings with other would produce the same pods, even
// if the values are written differently.
func (n Names) SameProcess(s state.AppliedSpec, other state.Process) bool {
	if equality.Semantic.DeepEqual(s.Process, other) {
		return true
	}
	if !maps.Equal(optionValues(s.Process.Options), optionValues(other.Options)) {
		return false
	}
	other.Options = s.Process.Options
	have := podTemplate(n, s, "")
	s.Process = other
	want := podTemplate(n, s, "")
	want.Annotations[annotationRevision] = have.Annotations[annotationRevision]
	return equality.Semantic.DeepEqual(have, want)
}

// optionValues reads flags as etcd does: their order does not matter, and of two with one name the later counts.
func optionValues(options []string) map[string]string {
	values := map[string]string{}
	for _, option := range options {
		name, value, given := strings.Cut(option, "=")
		if duration, err := time.ParseDuration(value); err == nil && value != "0" {
			value = duration.String()
		} else if !given {
			value = "true"
		}
		values[name] = value
	}
	return values
}

// RestartedAt returns the time of a `kubectl rollout restart` that is new in the StatefulSet, or else the time already
// recorded in p.
func RestartedAt(set *appsv1.StatefulSet, p state.Process) string {
	if set == nil || set.Annotations[annotationGeneration] == strconv.FormatInt(set.Generation, 10) {
		return p.Restart
	}
	asked := set.Spec.Template.Annotations[annotationRestartedAt]
	if asked == p.Pod.Metadata.Annotations[annotationRestartedAt] {
		return p.Restart
	}
	return cmp.Or(asked, p.Restart)
}
