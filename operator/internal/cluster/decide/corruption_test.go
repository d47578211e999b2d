package decide

import (
	"testing"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

func TestOnlyTheMajoritysDataOutlivesACorruptAlarm(t *testing.T) {
	const disarm, record = "clear the CORRUPT alarm", "update ConfigMap demo-plan"
	for name, c := range map[string]struct {
		hashes  [3]string
		replace string
		want    []string
	}{
		"one member differs":                 {hashes: [3]string{"a", "b", "a"}, want: []string{record, "remove member demo-1"}},
		"no two agree":                       {hashes: [3]string{"a", "b", "c"}},
		"one has not answered":               {hashes: [3]string{"a", "", "a"}},
		"all agree":                          {hashes: [3]string{"a", "a", "a"}, want: []string{disarm}},
		"the odd one is replaced":            {[3]string{"a", "b", "a"}, "demo-1/claim-1", []string{record, "remove member demo-1"}},
		"a sound one is refused":             {[3]string{"a", "b", "a"}, "demo-2/claim-2", []string{record, "remove member demo-1", "patch EtcdCluster demo"}},
		"a request waits for every hash":     {[3]string{"", "b", "a"}, "demo-2/claim-2", nil},
		"with no majority, the user decides": {[3]string{"a", "b", "c"}, "demo-2/claim-2", []string{record, "remove member demo-2"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := settled(3, onClaims())
			for i, hash := range c.hashes {
				f.probes[i].Status.Corrupt, f.probes[i].Status.Hash = true, hash
				f.probes[i].WriteFailure, f.probes[i].WriteRefused = "corrupt cluster", true
			}
			if c.replace != "" {
				f.Cluster.Annotations[protocol.AnnotationReplace] = c.replace
			}
			d := f.decide()
			expectActions(t, d, c.want...)
			expectReason(t, d, v1alpha1.ConditionReady, reason.Corrupt)
			expectReason(t, d, v1alpha1.ConditionQuorumLost, reason.AsExpected)
		})
	}
}

func TestALearnerIsRemovedUnderACorruptAlarm(t *testing.T) {
	f := settled(3, onClaims())
	f.eachStatus(func(s *observed.MemberStatus) { s.Corrupt, s.Hash = true, "a" })
	f.peers[2].Learner, f.probes[2].Status.Hash = true, ""
	f.catchUp()
	expectActions(t, f.decide(), "remove member demo-2")
}

func TestACorruptLeaderHandsOverBeforeItIsRemoved(t *testing.T) {
	f := settled(3, onClaims())
	for i, hash := range []string{"a", "b", "a"} {
		f.probes[i].Status.Corrupt, f.probes[i].Status.Hash = true, hash
		f.probes[i].WriteFailure, f.probes[i].WriteRefused = "corrupt cluster", true
	}
	f.leader = 1
	expectActions(t, f.decide(), "hand the lead to demo-0")
	f.leader = 0
	expectActions(t, f.decide(), "update ConfigMap demo-plan", "remove member demo-1")
}
