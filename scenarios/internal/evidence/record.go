package evidence

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
)

// recordLog renders a scenario's recorded history as text, in order of time. It leaves out a line that would repeat the
// previous one about the same object.
func recordLog(h recorder.History) []byte {
	type line struct {
		at          time.Time
		about, text string
	}
	var lines []line
	add := func(at time.Time, about, format string, args ...any) {
		lines = append(lines, line{at, about, fmt.Sprintf(format, args...)})
	}
	for _, c := range h.Changes {
		add(c.At, reflect.TypeOf(c.Object).Elem().Name()+" "+c.Object.GetName(), "%s", describe(c))
	}
	for _, l := range h.Listings {
		add(l.At, "volume "+l.Volume, "members %v, set aside %v, snapshots %v, changed by the scenario %v", l.Members, l.SetAside, l.Snapshots, l.Tampered)
	}
	for _, c := range h.Clusters {
		for i, f := range c.Faults {
			add(f.At, fmt.Sprint("fault ", i+1), "%s is %s", f.Pod, f.Effect)
		}
		for i, at := range c.Settled {
			add(at, c.Key.Name, "has settled (%d)", i+1)
		}
		for _, l := range c.MemberLists {
			add(l.Began, "etcd "+c.Key.Name, "voters %v, learners %v, answered with a leader %v", l.Voters, l.Learners, l.Answered)
		}
		if w := c.Window; w != nil {
			add(w.Began, c.Key.Name, "is watched at rest for %s", w.Ended.Sub(w.Began))
		}
	}
	slices.SortStableFunc(lines, func(a, b line) int { return a.at.Compare(b.at) })
	var log []byte
	for _, gap := range h.Gaps {
		log = fmt.Appendln(log, "gap:", gap)
	}
	last := map[string]string{}
	for _, l := range lines {
		if last[l.about] != l.text {
			log, last[l.about] = fmt.Appendf(log, "%s %s: %s\n", l.at.Format("15:04:05.000"), l.about, l.text), l.text
		}
	}
	return log
}

func describe(c recorder.Change) string {
	state := "exists"
	switch o := c.Object.(type) {
	case *v1alpha1.EtcdCluster:
		state = fmt.Sprintf("generation %d, size %d, %s", o.Generation, *o.Spec.Size, o.Status.Summary)
	case *corev1.Pod:
		_, state = podState(o, false)
	case *corev1.PersistentVolumeClaim:
		state = strings.TrimSpace(fmt.Sprint(o.Status.Phase, " ", o.Spec.VolumeName))
	case *corev1.PersistentVolume:
		state = string(o.Status.Phase)
	case *appsv1.StatefulSet:
		state = fmt.Sprint(*o.Spec.Replicas, " replicas")
	}
	switch {
	case c.Gone:
		return "gone"
	case c.ByScenario:
		return state + ", deleted by the scenario"
	case c.Deleted():
		return state + ", deleted"
	}
	return state
}
