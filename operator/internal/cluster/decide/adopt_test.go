package decide

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/retention"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// retained is a new cluster in plain text, whose pods wait on volumes of the given histories.
func retained(histories ...string) *fixture {
	f := settled(len(histories), onClaims())
	f.Cluster.Annotations, f.Cluster.Status, f.peers = nil, v1alpha1.EtcdClusterStatus{}, nil
	f.Cluster.Spec.TLS = &v1alpha1.TLS{Enabled: new(false)}
	f.stored.Plan.Token, f.stored.Plan.Assignments, f.stored.ClusterID, f.stored.DataVersion = "", nil, "", ""
	for ordinal, history := range histories {
		f.reports(ordinal, protocol.Data, nonce(ordinal))
		report := f.probes[ordinal].Report
		report.Token = history
		report.Summary = &protocol.Summary{Index: uint64(ordinal + 1), Revision: int64(40 + ordinal), LastWrite: now.Add(-time.Hour), Version: "3.6.0", Scheme: "http"}
	}
	return f
}

func TestTheClaimsOfRemovedMembersNeverOutrankLaterData(t *testing.T) {
	f := retained("later", "later", "later", "earlier", "earlier")
	for _, ordinal := range []int{3, 4} {
		retention.Contents{History: "earlier", Removed: true}.Annotate(&f.Claims[names.Claim(ordinal)].ObjectMeta)
	}
	if f.catchUp(); f.stored.Plan.Token != "later" || len(f.stored.Plan.Assignments) != 3 {
		t.Errorf("the plan is %+v", f.stored.Plan)
	}
}

func TestAChoiceOfHistoryShowsRevisionsAndCanBeCorrected(t *testing.T) {
	f := retained("a", "a", "b")
	d := f.decide()
	expectReason(t, d, v1alpha1.ConditionProgressing, reason.SeveralHistories)
	const want = "a on demo-0, demo-1 (revision 41, last written 2026-01-02T02:04:05Z); b on demo-2 (revision 42"
	if got := meta.FindStatusCondition(d.Status.Conditions, v1alpha1.ConditionProgressing).Message; !strings.Contains(got, want) {
		t.Errorf("the message is %q", got)
	}
	for _, choice := range []string{"b", "a"} {
		f.Cluster.Annotations = map[string]string{v1alpha1.AnnotationHistory: choice}
		if f.catchUp(); f.stored.Plan.Token != choice {
			t.Errorf("history %s was named, and the plan has %q", choice, f.stored.Plan.Token)
		}
	}
	if _, assigned := f.stored.Plan.Assignments["demo-2"]; assigned {
		t.Error("a volume of the other history may run")
	}
}

func TestAMemberThatHasNotReportedIsAwaitedWhateverHoldsItUp(t *testing.T) {
	for name, holdUp := range map[string]func(*fixture){
		"starts": func(*fixture) {},
		"has a warning": func(f *fixture) {
			f.pod(2).Status.Phase, f.Warnings = corev1.PodPending, map[types.UID]string{f.pod(2).UID: "failed to sync secret cache"}
		},
		"is not scheduled": func(f *fixture) {
			f.pod(2).Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "no room"}}
		},
		"has crashed":         func(f *fixture) { f.crashes(2, corev1.ContainerStateTerminated{ExitCode: 137}) },
		"has a locked volume": func(f *fixture) { f.reports(2, protocol.Locked, "") },
	} {
		for ending, end := range map[string]func(*fixture){
			"the deadline":   func(f *fixture) { f.Now = f.Now.Add(time.Second) },
			"the annotation": func(f *fixture) { f.Cluster.Annotations = map[string]string{v1alpha1.AnnotationHistory: "a"} },
			"its report": func(f *fixture) {
				f.reports(2, protocol.Data, nonce(2))
				f.probes[2].Report.Token = "a"
			},
		} {
			// The EtcdCluster is old, as when the operator is installed long after it.
			f := retained("a", "a", "b")
			f.pod(0).Status.ContainerStatuses[0].State.Running.StartedAt.Time = f.Now.Add(time.Second - settings.ProgressDeadline())
			f.answers(2, observed.Probe{})
			holdUp(f)
			if f.catchUp(); f.stored.Plan.Token != "" {
				t.Errorf("demo-2 %s, and history %q was taken up without it", name, f.stored.Plan.Token)
			}
			expectReason(t, f.decide(), v1alpha1.ConditionProgressing, reason.Adopting)
			end(f)
			if f.catchUp(); f.stored.Plan.Token != "a" {
				t.Errorf("demo-2 %s, and %s does not end the wait", name, ending)
			}
		}
	}
}

func TestARunningMemberIsAwaitedUnlessItRunsOnTheReportedHistory(t *testing.T) {
	for history, want := range map[string]string{"a": "a", "b": "", "": ""} {
		f := retained("a", "a", "a")
		f.pod(0).Status.ContainerStatuses[0].State.Running.StartedAt.Time = f.Now
		f.answers(2, observed.Probe{Running: true, Usage: &protocol.Usage{Free: 1 << 30, Token: history}})
		if f.catchUp(); f.stored.Plan.Token != want {
			t.Errorf("demo-2 runs on history %q, and %q was taken up instead of %q", history, f.stored.Plan.Token, want)
		}
	}
}

// withoutPlan is a cluster whose state is lost, and whose members run on a history of the given name.
func withoutPlan(history, annotation string) *fixture {
	f := settled(3, onClaims())
	f.Cluster.Annotations, f.Cluster.Status = map[string]string{v1alpha1.AnnotationHistory: annotation}, v1alpha1.EtcdClusterStatus{}
	f.stored.Plan.Token, f.stored.Plan.Assignments, f.stored.ClusterID = "", nil, ""
	for ordinal := range 3 {
		f.probes[ordinal].Usage = &protocol.Usage{Free: 1 << 30, Token: history, RestoreID: "restore"}
	}
	return f
}

func TestTheHistoryThatServesIsTheOneThatIsAdopted(t *testing.T) {
	otherVolume := func(f *fixture) {
		f.reports(2, protocol.Data, nonce(2))
		f.probes[2].Report.Token = "other"
	}
	for name, c := range map[string]struct {
		annotation string
		change     func(*fixture)
	}{
		"no history is named":          {"", func(*fixture) {}},
		"another is named":             {"other", func(*fixture) {}},
		"a volume holds another":       {"", otherVolume},
		"a volume holds the one named": {"other", otherVolume},
		"another is named in an election": {"other", func(f *fixture) {
			for ordinal := range 3 {
				f.probes[ordinal].Healthy = false
			}
			f.catchUp()
			for ordinal := range 3 {
				f.probes[ordinal].Healthy = true
			}
		}},
	} {
		f := withoutPlan("serving", c.annotation)
		c.change(f)
		f.catchUp()
		if plan := f.stored.Plan; plan.Token != "serving" || plan.RestoreID != "restore" {
			t.Errorf("when %s, the plan is %+v", name, plan)
		}
	}
}

func TestTheAnnotationNamesTheHistoryOfMembersWhoseAgentsDoNot(t *testing.T) {
	f := withoutPlan("", "named")
	if f.catchUp(); f.stored.Plan.Token != "named" {
		t.Errorf("the plan is %+v", f.stored.Plan)
	}
}

func TestRetainedDataIsOpenedOnlyByAVersionThatCanReadIt(t *testing.T) {
	for data, runs := range map[string]bool{"3.4.0": false, "3.5.0": true, "3.6.0": true, "3.7.0": false} {
		f := retained("a")
		f.probes[0].Report.Summary.Version = data
		if f.catchUp(); (len(f.stored.Plan.Assignments) == 1) != runs {
			t.Errorf("for data of %s, v3.6.1 has the assignments %v", data, f.stored.Plan.Assignments)
		}
		if !runs {
			expectReason(t, f.decide(), v1alpha1.ConditionProgressing, reason.VersionRefused)
		}
	}
}
