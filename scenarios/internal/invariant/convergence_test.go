package invariant

import (
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
)

func checkConvergence(s *builder) Verdict {
	if s.Reading == nil {
		s.read()
	}
	_, v := CheckConvergence(s.history(), s.Cluster)
	return v
}

func (s *builder) setSize(size string) {
	s.storage(func(st *v1alpha1.Storage) { st.VolumeSize = new(resource.MustParse(size)) })
}

func TestTheSpecIsReachedInTheEyesOfEtcdAndTheAPI(t *testing.T) {
	claimed := func(change func(*builder)) func(*builder) {
		return func(s *builder) {
			change(s)
			s.report(v1alpha1.ConditionProgressing, false, "Reconciled")
		}
	}
	edited := func(change func(*v1alpha1.EtcdClusterSpec)) func(*builder) {
		return claimed(func(s *builder) { s.edit(change) })
	}
	gone := func(policy v1alpha1.DeletionPolicy, left ...string) func(*builder) {
		return func(s *builder) {
			s.deleteCluster(policy)
			s.removeOurs(s.object)
			s.Reading = &recorder.Reading{Objects: left}
		}
	}
	runCases(t, Convergence, checkConvergence, map[string]testCase{
		"it is":                         {3, func(*builder) {}, ""},
		"status is old":                 {3, func(s *builder) { s.resize(3) }, "older spec"},
		"status is still at work":       {3, func(s *builder) { s.report(v1alpha1.ConditionProgressing, true, "RollingOut") }, "status does not say"},
		"a pod is lacking":              {3, claimed(func(s *builder) { s.resize(4) }), "it has 3 pods"},
		"a member is lacking":           {3, func(s *builder) { s.read(); delete(s.voters, "demo-2") }, "has the voters"},
		"a member does not serve":       {3, func(s *builder) { s.down["demo-1"] = true }, "demo-1 does not serve"},
		"a claim has not grown":         {3, claimed(func(s *builder) { s.setSize("2Gi") }), "has 1Gi"},
		"a claim has not moved":         {3, claimed((*builder).move), "another class"},
		"the version is old":            {3, edited(func(spec *v1alpha1.EtcdClusterSpec) { spec.Version = "3.7.5" }), "runs etcd:v3.7.4"},
		"the version has no v":          {3, edited(func(spec *v1alpha1.EtcdClusterSpec) { spec.Version = "3.7.4" }), ""},
		"an option is lacking":          {3, edited(func(spec *v1alpha1.EtcdClusterSpec) { spec.EtcdOptions = []string{"--a"} }), "lacks the option"},
		"TLS is off":                    {3, edited(func(spec *v1alpha1.EtcdClusterSpec) { spec.TLS = &v1alpha1.TLS{} }), "spec.tls"},
		"Retain leaves the authorities": {1, gone(v1alpha1.DeletionRetain, "PersistentVolumeClaim c", "Secret ca"), ""},
		"a Secret is left with no data": {1, gone(v1alpha1.DeletionRetain, "Secret ca"), "has left"},
		"plain text is kept":            {3, edited(func(spec *v1alpha1.EtcdClusterSpec) { spec.TLS = nil }), ""},
		"plain text was never asked for": {3, func(s *builder) {
			for _, c := range recorder.States[*v1alpha1.EtcdCluster](s.h.Changes) {
				c.Spec.TLS = nil
			}
		}, "spec.tls"},
		"a backup hangs":        {3, func(s *builder) { b := s.backup("b", false, 1); b.Status.Conditions = nil; s.add(b) }, "under way"},
		"Retain leaves a claim": {1, gone(v1alpha1.DeletionRetain, "PersistentVolumeClaim c"), ""},
		"Delete leaves a claim": {1, gone(v1alpha1.DeletionDelete, "PersistentVolumeClaim c"), "has left"},
		"a Service is left":     {1, gone(v1alpha1.DeletionRetain, "Service demo"), "has left"},
	})
}

func TestAConditionExcusesOnlyAnObstacleThatTheScenarioCaused(t *testing.T) {
	says := func(kind, reason string, causes ...func(*builder)) func(*builder) {
		return func(s *builder) {
			for _, cause := range causes {
				cause(s)
			}
			s.unready(0)
			s.report(v1alpha1.ConditionReady, false, reason)
			s.report(kind, kind != v1alpha1.ConditionProgressing, reason)
		}
	}
	faults := func(effects ...recorder.Effect) func(*builder) {
		return func(s *builder) {
			for i, effect := range effects {
				s.fault(i, effect)
			}
		}
	}
	const (
		progressing, degraded, quorumLost = v1alpha1.ConditionProgressing, v1alpha1.ConditionDegraded, v1alpha1.ConditionQuorumLost
		deletionBlocked, resizeBlocked    = v1alpha1.ConditionDeletionBlocked, v1alpha1.ConditionResizeBlocked
		destroyed, broken                 = recorder.Destroyed, "has caused nothing"
	)
	settled := func(s *builder) { s.Settled = []time.Time{s.tick()} }
	expected := func(s *builder) { s.Expected = map[string]int64{"NameTaken": s.object.Generation} }
	grown := func(expands bool) func(*builder) {
		return func(s *builder) {
			s.add(&storagev1.StorageClass{AllowVolumeExpansion: &expands})
			s.setSize("2Gi")
		}
	}
	rollback := faults(recorder.RolledBack, recorder.Disturbed)
	runCases(t, Convergence, checkConvergence, map[string]testCase{
		"any Progressing=False":             {3, says(progressing, "NameTaken"), broken},
		"any alarm":                         {3, says(degraded, "Crashing"), broken},
		"a step has waited for it":          {3, says(progressing, "NameTaken", expected), ""},
		"a step waited under an older spec": {3, says(progressing, "NameTaken", expected, func(s *builder) { s.resize(3) }), broken},
		"a step has set it up":              {3, says(degraded, "PodRefused", func(s *builder) { s.h.Obstacles = map[string][]string{"quota": {"PodRefused"}} }), ""},
		"a step has set up another":         {3, says(degraded, "Crashing", func(s *builder) { s.h.Obstacles = map[string][]string{"quota": {"PodRefused"}} }), broken},
		"DataLost, two of three wiped":      {3, says(quorumLost, "DataLost", faults(destroyed, destroyed)), ""},
		"DataLost, one of three wiped":      {3, says(quorumLost, "DataLost", faults(destroyed)), broken},
		"DataLost, two of five wiped":       {5, says(quorumLost, "DataLost", faults(destroyed, destroyed)), broken},
		"DataLost, with a repair between":   {3, says(quorumLost, "DataLost", faults(recorder.Disturbed, destroyed), settled, faults(destroyed)), broken},
		"DataLost, on the way down to two":  {3, says(quorumLost, "DataLost", func(s *builder) { s.resize(2) }, faults(destroyed)), ""},
		"DataLost, while another moves":     {3, says(quorumLost, "DataLost", (*builder).move, faults(destroyed)), ""},
		"DataLost that a step waited for":   {3, says(quorumLost, "DataLost", func(s *builder) { s.Expected = map[string]int64{"DataLost": 0} }), broken},
		"MembersDown, two nodes lost":       {3, says(quorumLost, "MembersDown", faults(recorder.NodeLost, recorder.NodeLost)), ""},
		"MembersDown, two wiped":            {3, says(quorumLost, "MembersDown", faults(destroyed, destroyed)), broken},
		"a crash after a waiver, at once":   {3, says(degraded, "Crashing", rollback), broken},
		"a crash after a waiver, for good":  {3, says(degraded, "Crashing", rollback, func(s *builder) { s.TimedOut = true }), ""},
		"blocked under Protect":             {3, says(deletionBlocked, "VolumesHoldData", func(s *builder) { s.deleteCluster(v1alpha1.DeletionProtect) }), ""},
		"blocked, with a member to repair": {3, says(deletionBlocked, "VolumesHoldData", func(s *builder) {
			s.object.Status.Members = []v1alpha1.MemberStatus{{Name: "demo-0", Reason: "VolumeBlank"}}
			s.deleteCluster(v1alpha1.DeletionProtect)
		}), "being repaired"},
		"blocked under Delete":            {3, says(deletionBlocked, "VolumesHoldData", func(s *builder) { s.deleteCluster(v1alpha1.DeletionDelete) }), broken},
		"a shrink is refused":             {3, says(resizeBlocked, "ShrinkRefused", func(s *builder) { s.setSize("512Mi") }), ""},
		"a growth is refused as a shrink": {3, says(resizeBlocked, "ShrinkRefused", func(s *builder) { s.setSize("2Gi") }), broken},
		"the class cannot expand":         {3, says(resizeBlocked, "ClassCannotExpand", grown(false)), ""},
		"the class can expand":            {3, says(resizeBlocked, "ClassCannotExpand", grown(true)), broken},
		"a refused shrink, and a member down": {3, func(s *builder) {
			says(resizeBlocked, "ShrinkRefused", func(s *builder) { s.setSize("512Mi") })(s)
			s.report(v1alpha1.ConditionReady, false, "WaitingForMembers")
		}, broken},
	})
}

func TestAClusterHasNotSettledWhileWorkGoesOnBesideAnObstacle(t *testing.T) {
	lost := func(then ...func(*builder)) func(*builder) {
		return func(s *builder) {
			s.fault(0, recorder.Destroyed)
			s.unready(0)
			s.report(v1alpha1.ConditionReady, false, "DataLost")
			s.report(v1alpha1.ConditionQuorumLost, true, "DataLost")
			for _, change := range then {
				change(s)
			}
		}
	}
	job := &batchv1.Job{ObjectMeta: named("job", "demo-check")}
	job.Labels[v1alpha1.LabelCluster] = "demo.backup"
	begins, ends := func(s *builder) { s.add(job) }, func(s *builder) { s.remove(job) }
	provisioning := func(s *builder) {
		metav1.SetMetaDataAnnotation(&s.claims[0].ObjectMeta, "volume.kubernetes.io/selected-node", "node-1")
		s.claims[0].Status.Phase = corev1.ClaimPending
		s.add(s.claims[0])
	}
	provisioningBeside := func(reason string) func(*builder) {
		return func(s *builder) {
			s.h.Obstacles = map[string][]string{"step": {reason}}
			s.unready(0)
			s.report(v1alpha1.ConditionReady, false, "WaitingForMembers")
			s.report(v1alpha1.ConditionDegraded, true, reason)
			provisioning(s)
		}
	}
	member := func(reason string) func(*builder) {
		return func(s *builder) {
			s.object.Status.Members = []v1alpha1.MemberStatus{{Name: "demo-0", Reason: reason}}
			s.add(s.object)
		}
	}
	terminating := func(s *builder) { s.pods[0].DeletionTimestamp = new(metav1.Now()); s.add(s.pods[0]) }
	gone := func(s *builder) { s.remove(s.pods[0]) }
	pending := func(s *builder) { s.pods[0].Status.Phase = corev1.PodPending; s.add(s.pods[0]) }
	growing := func(s *builder) { s.report(v1alpha1.ConditionProgressing, true, "Resizing") }
	failing := func(s *builder) { s.report(v1alpha1.ConditionBackupFailed, true, "BackupVolumeUnusable") }
	runCases(t, Convergence, checkConvergence, map[string]testCase{
		"a pod stops":            {1, lost(terminating, member("Stopping")), "demo-0 is still being replaced"},
		"a pod is missing":       {1, lost(gone, member("PodMissing")), "demo-0 is still being replaced"},
		"a pod starts":           {1, lost(pending, member("Starting")), "demo-0 is still being replaced"},
		"a pod has started":      {1, lost(member("Starting")), ""},
		"a pod is held up":       {1, lost(pending, member("Unschedulable")), ""},
		"a Job runs":             {1, lost(begins), "Job demo-check is still there"},
		"the Job has gone":       {1, lost(begins, ends), ""},
		"the Job tries again":    {1, lost(begins, failing), ""},
		"the plan is on its way": {1, lost(func(s *builder) { s.Reading = &recorder.Reading{AwaitingPlan: []string{"demo-0"}} }), "has not reached demo-0"},
		"claims grow":            {1, lost(growing), "still growing"},
		"a claim is provisioned": {1, lost(provisioning), "still being provisioned"},
		"beside a refused pod":   {1, provisioningBeside("PodRefused"), "still being provisioned"},
		"that is the obstacle":   {1, provisioningBeside("ClaimPending"), ""},
		"claims had their time":  {1, lost(growing, func(s *builder) { s.TimedOut = true }), ""},
		"a Job, and no obstacle": {1, func(s *builder) { begins(s); s.TimedOut = true }, "Job demo-check is still there"},
	})
}
