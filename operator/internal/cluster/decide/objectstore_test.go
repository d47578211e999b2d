package decide

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/job"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/state"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// following is a settled cluster of three whose continuous backup runs.
func following() *fixture {
	f := settled(3, onClaims())
	f.Cluster.Spec.Backup = &v1alpha1.Backup{MaxBackups: new(int32(2)), ObjectStore: &v1alpha1.ObjectStore{Bucket: v1alpha1.Bucket{URL: "s3://bucket", CredentialsSecretName: "s3"}}}
	f.Jobs, f.Offers, f.Progresses = job.Statuses{}, map[types.UID]protocol.Offer{}, map[types.UID]protocol.Progress{}
	f.runJob(job.Follow)
	f.progresses(protocol.Progress{Window: &protocol.Window{Latest: protocol.Point{Time: now, Revision: 5}, LastWrite: now}})
	f.Cluster.Status = f.decide().Status
	return f
}

func (f *fixture) progresses(p protocol.Progress) {
	p.History, p.Listed = token, true
	f.Progresses[types.UID(job.Follow)] = p
}

// runJob starts the Job of this kind that the next decision asks for, and returns nil if it asks for none. The UID of its
// pod is the kind.
func (f *fixture) runJob(kind job.Kind) *corev1.Pod {
	for _, a := range actions(f.decide()) {
		if created, ok := written(a).(*batchv1.Job); ok && (job.Status{Job: created}).Kind() == kind {
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: types.UID(kind)}, Spec: created.Spec.Template.Spec, Status: corev1.PodStatus{Phase: corev1.PodRunning, PodIP: "10.0.0.9"}}
			created.CreationTimestamp, f.Jobs[created.Name] = metav1.NewTime(f.Now), job.Status{Job: created, Pod: pod}
			return pod
		}
	}
	return nil
}

// endJob is runJob for a Job that ends at once with the result.
func (f *fixture) endJob(t *testing.T, kind job.Kind, result protocol.JobResult) {
	t.Helper()
	pod := f.runJob(kind)
	require.NotNil(t, pod, "no Job of the kind %s is asked for", kind)
	result.Version = protocol.Version
	exit := &corev1.ContainerStateTerminated{Message: state.JSON(result), FinishedAt: metav1.NewTime(f.Now)}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: string(kind), State: corev1.ContainerState{Terminated: exit}}}
}

func TestTheWindowInStatusMovesInStepsAndComesToRest(t *testing.T) {
	f := following()
	var shown []time.Duration
	for second := range time.Duration(30) {
		// etcd is written to for 12 s.
		written := min(second, 12)
		f.progresses(protocol.Progress{Window: &protocol.Window{
			Latest: protocol.Point{Time: now.Add(second * time.Second), Revision: 5 + int64(written)}, LastWrite: now.Add(written * time.Second),
		}})
		if next := f.decide().Status; !next.Backup.LatestTime.Equal(f.Cluster.Status.Backup.LatestTime) {
			f.Cluster.Status, shown = next, append(shown, next.Backup.LatestTime.Sub(now)/time.Second)
		}
	}
	require.Equal(t, []time.Duration{5, 10, 15, 17}, shown)
	require.EqualValues(t, 17, f.Cluster.Status.Backup.LatestRevision)
	expectActions(t, f.decide())

	clear(f.Progresses)
	require.Equal(t, f.Cluster.Status.Backup, f.decide().Status.Backup, "while the Job does not report")
}

func TestWhatHindersContinuousBackupIsNamed(t *testing.T) {
	for want, p := range map[string]protocol.Progress{
		reason.AsExpected:          {Failure: protocol.Failuref(protocol.Interrupted, "a member restarts"), Lag: time.Second},
		reason.BackupLagging:       {Failure: protocol.Failuref(protocol.Interrupted, "etcd refused"), Lag: time.Hour},
		string(protocol.StoreFull): {Failure: protocol.Failuref(protocol.StoreFull, "full")},
	} {
		f := following()
		f.progresses(p)
		expectReason(t, f.decide(), v1alpha1.ConditionBackupFailed, want)
		expectReason(t, f.decide(), v1alpha1.ConditionReady, reason.Ready)
	}
}

func TestAPodThatMissesOneProbeIsNotLagging(t *testing.T) {
	f := following()
	f.Now, f.probes[0].Status.Revision = now.Add(time.Hour), 6
	clear(f.Progresses)
	f.catchUp()
	expectReason(t, f.decide(), v1alpha1.ConditionBackupFailed, reason.AsExpected)
	f.Now = f.Now.Add(2 * settings.StallTimeout)
	expectReason(t, f.decide(), v1alpha1.ConditionBackupFailed, reason.BackupLagging)

	f.progresses(protocol.Progress{})
	f.catchUp()
	clear(f.Progresses)
	expectReason(t, f.decide(), v1alpha1.ConditionBackupFailed, reason.AsExpected)
}

func TestScheduledBackupsArePrunedByCountAndAgeInEachPlace(t *testing.T) {
	// Each letter is a backup, an hour older than the one before: in the store, on the claim, in both, or failed.
	for _, c := range []struct {
		backups string
		maxAge  time.Duration
		pruned  []string
	}{
		{"sss", 0, []string{"2"}},
		{"ss", 90 * time.Minute, []string{"1"}},
		{"fss", time.Minute, []string{"2"}},
		{"cccbbb", 0, []string{"2", "5"}},
		{"ccb", time.Minute, []string{"1"}},
	} {
		f := following()
		if c.maxAge > 0 {
			f.Cluster.Spec.Backup.MaxAge = &metav1.Duration{Duration: c.maxAge}
		}
		for i, where := range c.backups {
			b := v1alpha1.EtcdBackup{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i), Labels: map[string]string{v1alpha1.LabelScheduled: "true"}}}
			b.Status = v1alpha1.EtcdBackupStatus{ClusterID: observed.FormatID(clusterID), Time: new(metav1.NewMicroTime(now.Add(time.Duration(-1-i) * time.Hour)))}
			b.Status.Conditions = []metav1.Condition{{Type: map[bool]string{true: v1alpha1.ConditionFailed, false: v1alpha1.ConditionComplete}[where == 'f'], Status: metav1.ConditionTrue}}
			b.Status.URL, b.Status.ClaimName = map[rune]string{'s': "s3://", 'b': "s3://"}[where], map[rune]string{'c': "claim", 'b': "claim"}[where]
			f.Backups = append(f.Backups, b)
		}
		var pruned []string
		for _, a := range actions(f.decide()) {
			if deletion, ok := a.(action.Delete); ok && len(deletion.Object.GetName()) == 1 {
				pruned = append(pruned, deletion.Object.GetName())
			}
		}
		require.Equal(t, c.pruned, pruned, "%+v", c)
	}
}

func TestOnlyAFaultOfTheBackupsOutlastsAVerificationOnRequest(t *testing.T) {
	f := following()
	for i, c := range []struct {
		failure *protocol.Failure
		want    string
	}{
		{protocol.Failuref(protocol.WrongKey, "wrong"), reason.AsExpected},
		{protocol.Failuref(protocol.SnapshotDamaged, "altered"), string(protocol.SnapshotDamaged)},
		{protocol.Failuref(protocol.WrongKey, "wrong"), string(protocol.SnapshotDamaged)},
		{nil, reason.AsExpected},
	} {
		f.Cluster.Annotations[protocol.AnnotationVerify] = state.JSON(protocol.VerifyRequest{ID: fmt.Sprint(i)})
		f.endJob(t, job.Verify, protocol.JobResult{Failure: c.failure, Snapshot: &protocol.Snapshot{Revision: 5}})
		f.catchUp()
		d := f.decide()
		expectReason(t, d, v1alpha1.ConditionBackupFailed, c.want)
		require.Equal(t, fmt.Sprint(i), d.Status.Backup.Verification.ID)
		require.Equal(t, c.failure == nil, d.Status.Backup.LastVerifiedTime != nil)
	}
}

// askedToRollBack is a cluster whose Job has tried the restore of revision 3, with the given result.
func askedToRollBack(t *testing.T, result protocol.JobResult) *fixture {
	f := following()
	f.Cluster.Annotations[protocol.AnnotationRestore] = state.JSON(protocol.RestoreRequest{ID: "request", Replaces: token, Revision: 3})
	f.catchUp()
	require.False(t, f.stored.Plan.KeepStopped)
	f.endJob(t, job.Try, result)
	f.catchUp()
	return f
}

var restorable = protocol.JobResult{Snapshot: &protocol.Snapshot{Revision: 3, SHA256: "sum", DataVersion: "3.6.0"}}

func (f *fixture) reportsStopped(ordinals ...int) {
	for _, ordinal := range ordinals {
		f.reports(ordinal, protocol.Data, nonce(ordinal))
		f.probes[ordinal].Report.Key, f.probes[ordinal].Report.Summary = "agent's key", &protocol.Summary{Revision: int64(100 + ordinal)}
	}
}

func expectRefused(t *testing.T, f *fixture, saying string) {
	t.Helper()
	f.catchUp()
	status := f.decide().Status.Restore
	require.Equal(t, v1alpha1.RestoreRefused, status.State)
	require.Contains(t, status.Message, saying)
	require.Equal(t, []any{token, false, 3, 0}, []any{f.stored.Plan.Token, f.stored.Plan.KeepStopped, len(f.stored.Plan.Assignments), len(f.stored.Plan.SetAside)})
}

func TestARollbackThatCannotWorkChangesNoData(t *testing.T) {
	expectRefused(t, askedToRollBack(t, protocol.JobResult{Failure: protocol.Failuref(protocol.WrongKey, "another key")}), "another key")
	expectRefused(t, askedToRollBack(t, protocol.JobResult{Snapshot: &protocol.Snapshot{DataVersion: "3.7.0"}}), "too new")

	f := askedToRollBack(t, restorable)
	require.True(t, f.stored.Plan.KeepStopped)
	delete(f.Cluster.Annotations, protocol.AnnotationRestore)
	expectRefused(t, f, "withdrawn")

	f = askedToRollBack(t, restorable)
	f.reportsStopped(0, 1, 2)
	f.endJob(t, job.Serve, protocol.JobResult{Failure: protocol.Failuref(protocol.StoreUnreachable, "it is down")})
	expectRefused(t, f, "it is down")

	f = askedToRollBack(t, restorable)
	f.reportsStopped(0, 1, 2)
	f.runJob(job.Serve)
	f.Now = f.Now.Add(time.Hour)
	expectRefused(t, f, "did not offer the snapshot in time")

	f = following()
	f.stored.Plan.VolumeBytes, f.Cluster.Status.Members[2].Usage = 1<<30, &v1alpha1.UsageStatus{Used: resource.MustParse("900Mi")}
	f.Cluster.Annotations[protocol.AnnotationRestore] = state.JSON(protocol.RestoreRequest{ID: "request", Replaces: token, Revision: 3})
	f.endJob(t, job.Try, protocol.JobResult{Snapshot: &protocol.Snapshot{Size: 100 << 20}})
	expectRefused(t, f, "demo-2 has no room")

	f = askedToRollBack(t, restorable)
	f.pod(1).Spec.NodeName, f.pod(2).Spec.NodeName = "down", "down"
	f.answers(1, observed.Probe{})
	f.answers(2, observed.Probe{})
	expectRefused(t, f, "could go on serving")
}

func TestARollbackWaitsOnlyForAPointThatIsAboutToBeSaved(t *testing.T) {
	at := func(d time.Duration) string { return now.Add(d).Format(time.RFC3339Nano) }
	for name, c := range map[string]struct {
		request  protocol.RestoreRequest
		progress protocol.Progress
		waits    bool
	}{
		"a revision that is saved":    {request: protocol.RestoreRequest{Revision: 5}},
		"a revision on its way":       {request: protocol.RestoreRequest{Revision: 9}, waits: true},
		"a revision that etcd lacks":  {request: protocol.RestoreRequest{Revision: 10}},
		"a time that is saved":        {request: protocol.RestoreRequest{Time: at(-2 * time.Second)}},
		"a time on its way":           {request: protocol.RestoreRequest{Time: at(-time.Second)}, waits: true},
		"a time in the future":        {request: protocol.RestoreRequest{Time: at(time.Hour)}},
		"a point of another history":  {request: protocol.RestoreRequest{Revision: 9, History: "earlier"}},
		"a backup that fails":         {request: protocol.RestoreRequest{Revision: 9}, progress: protocol.Progress{Failure: protocol.Failuref(protocol.StoreFull, "full")}},
		"a backup that does not move": {request: protocol.RestoreRequest{Revision: 9}, progress: protocol.Progress{Lag: time.Hour}},
	} {
		f := following()
		for ordinal := range 3 {
			f.probes[ordinal].Status.Revision = 9
		}
		c.progress.Window = &protocol.Window{Latest: protocol.Point{Time: now.Add(-2 * time.Second), Revision: 5}}
		f.progresses(c.progress)
		c.request.ID, c.request.Replaces = "request", token
		f.Cluster.Annotations[protocol.AnnotationRestore] = state.JSON(c.request)
		f.catchUp()
		require.Equal(t, c.waits, f.runJob(job.Try) == nil, name)
		if c.waits {
			f.progresses(protocol.Progress{Window: &protocol.Window{Latest: protocol.Point{Time: now, Revision: 9}}})
			require.NotNil(t, f.runJob(job.Try), name)
		}
	}
}

func TestARequestForAnotherHistoryIsDropped(t *testing.T) {
	f := following()
	f.Cluster.Annotations[protocol.AnnotationRestore] = state.JSON(protocol.RestoreRequest{ID: "request", Replaces: "earlier", Revision: 3})
	asked := actions(f.decide())
	require.Len(t, asked, 1)
	require.NotContains(t, written(asked[0]).GetAnnotations(), protocol.AnnotationRestore)
}

func TestARollbackSetsDataAsideOnlyOnceAllHaveStoppedAndTheSnapshotIsOffered(t *testing.T) {
	f := askedToRollBack(t, restorable)
	f.reportsStopped(0, 1)
	require.Nil(t, f.runJob(job.Serve), "while demo-2 runs")
	f.reportsStopped(2)
	pod := f.runJob(job.Serve)
	require.Contains(t, strings.Join(pod.Spec.Containers[0].Command, " "), "--revision=3")
	f.catchUp()
	require.Equal(t, token, f.stored.Plan.Token)
	expectReason(t, f.decide(), v1alpha1.ConditionQuorumLost, reason.AsExpected)

	f.Offers[pod.UID] = protocol.Offer{Key: "Job's key", Client: "agent's key", Snapshot: restorable.Snapshot, HighestRevision: 50}
	expectAuthorized(t, f, protocol.Restore, "demo-0")
	require.NotEqual(t, token, f.stored.Plan.Token)
	require.Equal(t, map[string]string{"demo-0": nonce(0)}, f.stored.Plan.SetAside)
	expectReason(t, f.decide(), v1alpha1.ConditionQuorumLost, reason.AsExpected)
	expectReason(t, f.decide(), v1alpha1.ConditionDegraded, reason.AsExpected)

	f.reports(0, protocol.Blank, "new")
	f.probes[0].Report.Key = "agent's key"
	f.catchUp()
	assigned := f.stored.Plan.Assignments["demo-0"]
	require.Equal(t, "new", assigned.Volume)
	require.EqualValues(t, 102-3, assigned.Authorization.Source.Undone)
	require.Empty(t, f.stored.Plan.SetAside)
}

// A pod becomes ready some seconds after its etcd has begun to serve.
func TestTheFirstStartAfterARollbackIsNoFault(t *testing.T) {
	for name, c := range map[string]struct {
		unready, served time.Duration
		want            string
	}{
		"it has just served":           {time.Hour, time.Second, reason.AsExpected},
		"it is overdue":                {2 * time.Hour, time.Hour, reason.Starting},
		"it has been ready since then": {time.Second, time.Minute, reason.Starting},
	} {
		t.Run(name, func(t *testing.T) {
			f := settled(1, onClaims())
			f.Now = now.Add(-c.unready)
			f.answers(0, f.probes[0])
			f.stored.Restore, f.stored.ClusterID = &state.Restore{Request: "request"}, ""
			f.Cluster.Status = f.decide().Status
			f.Now = now.Add(-c.served)
			f.catchUp()
			f.Now = now
			expectReason(t, f.decide(), v1alpha1.ConditionDegraded, c.want)
		})
	}
}

func TestAMemberThatWasAwayDuringARollbackIsRestarted(t *testing.T) {
	f := settled(3, onClaims())
	f.stored.Restore, f.peers = &state.Restore{Request: "request", ReplacedID: observed.FormatID(0xdead)}, f.peers[:2]
	delete(f.stored.Plan.Assignments, "demo-2")
	f.probes[2].Status.ClusterID = 0xdead
	require.Contains(t, fmt.Sprint(actions(f.decide())), action.Delete{Object: f.pod(2)}.String())
}
