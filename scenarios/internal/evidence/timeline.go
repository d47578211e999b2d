package evidence

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/traffic"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// Tone says whether a state on a timeline is good, bad or neither. It decides the state's colour in a report.
type Tone string

// These are the tones that a span can have.
const (
	Good    Tone = "good"
	Waiting Tone = "waiting"
	Bad     Tone = "bad"
	Plain   Tone = "plain"
)

// Span is a state that lasted for some time in one row (Lane) of a timeline, such as a pod being ready. A span with no
// length is an event.
type Span struct {
	Lane, Text string
	Tone       Tone
	From, To   time.Time
}

// lanes holds the spans of each row of a timeline, by the row's name.
type lanes map[string][]Span

// enter records that the timeline row lane changed to the state text at time at, and stays so until end or the next
// change. It does nothing if the text is unchanged. An empty text only ends the current state.
func (l lanes) enter(lane string, at, end time.Time, tone Tone, text string) {
	spans := l[lane]
	if n := len(spans); n > 0 && spans[n-1].To.Equal(end) {
		if spans[n-1].Text == text {
			return
		}
		spans[n-1].To = at
	}
	if text != "" {
		l[lane] = append(spans, Span{Lane: lane, Text: text, Tone: tone, From: at, To: end})
	}
}

// Timeline returns what happened over time, in rows: one for the operator's writes, and for each cluster one for its
// status, one for each pod and one for each etcd client.
func Timeline(h recorder.History, journal []world.Entry) []Span {
	var spans []Span
	for _, e := range journal {
		span := Span{Lane: "operator", Text: e.Point.Write + " " + e.Object, Tone: Plain, From: e.At, To: e.At}
		if e.Crash {
			span.Text, span.Tone = "crash", Bad
		}
		spans = append(spans, span)
	}
	l, end := lanes{}, time.Now()
	for _, c := range h.Clusters {
		for _, seen := range h.Changes.Of(c).Where(func(change recorder.Change) bool { return !change.At.Before(c.Began) }) {
			switch o := seen.Object.(type) {
			case *v1alpha1.EtcdCluster:
				tone, text := clusterState(o, seen.Gone)
				l.enter(o.Name+" status", seen.At, end, tone, text)
			case *corev1.Pod:
				tone, text := podState(o, seen.Gone)
				l.enter(o.Name, seen.At, end, tone, text)
			}
		}
	}
	for _, lane := range slices.Sorted(maps.Keys(l)) {
		spans = append(spans, l[lane]...)
	}
	for _, c := range h.Clusters {
		spans = append(spans, clientSpans(slices.Clone(c.Calls))...)
	}
	return spans
}

func clusterState(c *v1alpha1.EtcdCluster, gone bool) (Tone, string) {
	switch quorum := meta.FindStatusCondition(c.Status.Conditions, v1alpha1.ConditionQuorumLost); {
	case gone:
		return Plain, ""
	case c.Status.Summary == "Ready":
		return Good, c.Status.Summary
	case quorum != nil && quorum.Reason == c.Status.Summary:
		return Bad, c.Status.Summary
	}
	return Waiting, c.Status.Summary
}

func podState(pod *corev1.Pod, gone bool) (Tone, string) {
	switch {
	case gone:
		return Plain, ""
	case pod.DeletionTimestamp != nil:
		return Plain, "terminating"
	case recorder.Ready(pod):
		return Good, "ready"
	case recorder.Running(pod):
		return Waiting, "running, not ready"
	}
	for _, c := range pod.Status.ContainerStatuses {
		if exit := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated); exit != nil {
			return Bad, fmt.Sprint("exited with ", exit.ExitCode)
		}
	}
	return Waiting, "pending"
}

// clientSpans returns one timeline span for each series of consecutive etcd calls by one client with the same outcome.
func clientSpans(history []traffic.Call) []Span {
	slices.SortStableFunc(history, func(a, b traffic.Call) int { return cmp.Compare(a.Client, b.Client) })
	tones := map[traffic.Outcome]Tone{traffic.Answered: Good, traffic.Unknown: Waiting, traffic.NoEffect: Bad}
	words := map[traffic.Outcome]string{traffic.Answered: "answered", traffic.Unknown: "with an unknown outcome", traffic.NoEffect: "failed"}
	var spans []Span
	for len(history) > 0 {
		first, n := history[0], 1
		for n < len(history) && history[n].Client == first.Client && history[n].Outcome == first.Outcome {
			n++
		}
		spans = append(spans, Span{Lane: fmt.Sprint("client ", first.Client), Text: fmt.Sprint(n, " ", words[first.Outcome]), Tone: tones[first.Outcome], From: first.Began, To: history[n-1].Ended})
		history = history[n:]
	}
	return spans
}
