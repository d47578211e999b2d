package invariant

import (
	"testing"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// watched lets something happen inside the window of Rest, which is quiet before and after it.
func watched(event func(*builder)) func(*builder) {
	return func(s *builder) {
		s.Window = &recorder.Window{Began: s.tick()}
		s.ask()
		event(s)
		s.ask()
		s.Window.Ended = s.tick()
	}
}

func wrote(kind string) func(*builder) {
	return watched(func(s *builder) {
		s.Window.Requests, s.Window.Journal = 1, []world.Entry{{Point: world.CrashPoint{Write: kind}}}
	})
}

func (s *builder) restart(i int) {
	s.pods[i].Status.ContainerStatuses[0].RestartCount++
	s.add(s.pods[i])
}

func (s *builder) writeStatus() { s.report(v1alpha1.ConditionDegraded, true, "Crashing") }

func (s *builder) moveBackup() {
	s.object.Status.Backup = &v1alpha1.BackupStatus{EarliestRevision: 13}
	s.add(s.object)
}

func TestASettledClusterRestsForOneWindow(t *testing.T) {
	runCases(t, Rest, func(s *builder) Verdict { return CheckRest(s.history(), s.Cluster, "") }, map[string]testCase{
		"nothing happens":          {3, watched(func(*builder) {}), ""},
		"all happens before":       {3, func(s *builder) { s.restart(0); s.writeStatus(); s.removeMember(1); watched(func(*builder) {})(s) }, ""},
		"one write to the API":     {3, wrote("patch poddisruptionbudgets"), "patch poddisruptionbudgets"},
		"one write to etcd":        {3, wrote("etcd Alarm"), "etcd Alarm"},
		"a Job":                    {3, wrote("create jobs"), "create jobs"},
		"an event":                 {3, watched(func(s *builder) { s.Window.Events = []string{"Ready"} }), "the events [Ready]"},
		"a write is refused":       {3, watched(func(s *builder) { s.Window.Requests = 1 }), "were refused"},
		"an object differs":        {3, watched(func(s *builder) { s.Window.Written = []string{"Service demo"} }), "Service demo"},
		"status is written":        {3, watched((*builder).writeStatus), "status of demo"},
		"status.backup moves":      {3, watched((*builder).moveBackup), "status of demo"},
		"a member is removed":      {3, watched(func(s *builder) { s.removeMember(2) }), "members changed"},
		"a pod is deleted":         {3, watched(func(s *builder) { s.stop(0) }), "was deleted"},
		"etcd restarts":            {3, watched(func(s *builder) { s.restart(0) }), "was restarted"},
		"a pod ceases to be ready": {3, watched(func(s *builder) { s.unready(0); s.writeStatus() }), "inconclusive"},
		"there has been no window": {3, func(*builder) {}, "inconclusive"},
	})
}

func TestAClusterRestsBesideAnObstacleToo(t *testing.T) {
	runCases(t, Rest, func(s *builder) Verdict { return CheckRest(s.history(), s.Cluster, "DataLost") }, map[string]testCase{
		"a write":                       {3, wrote("update configmaps"), "update configmaps"},
		"a Job tries again":             {3, wrote("create jobs"), ""},
		"a request is refused":          {3, watched(func(s *builder) { s.Window.Requests = 1 }), ""},
		"status flaps":                  {3, watched((*builder).writeStatus), "status of demo"},
		"status follows a crash":        {3, watched(func(s *builder) { s.unready(0); s.restart(0); s.writeStatus() }), ""},
		"a member that serves restarts": {3, watched(func(s *builder) { s.restart(0) }), "was restarted"},
		"a pod is deleted":              {3, watched(func(s *builder) { s.unready(0); s.stop(0) }), "was deleted"},
	})
}
