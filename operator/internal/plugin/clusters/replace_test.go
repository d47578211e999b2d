package clusters

import (
	"fmt"
	"strings"
	"testing"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

func TestReplaceIsRefusedWhereItWouldCostQuorumOrData(t *testing.T) {
	// Each letter is a member: s serves, d is down, l is a learner and c runs under the alarm CORRUPT. demo-0 is replaced.
	for members, refusal := range map[string]string{
		"sss": "", "dss": "", "lsss": "", "ccc": "", "ss": "",
		"s": "the only member", "sds": "quorum would be lost", "dds": "quorum would be lost", "ds": "quorum would be lost",
		"sssl": "has yet to vote", "": "has no member demo-0",
	} {
		c := &v1alpha1.EtcdCluster{}
		for i, kind := range members {
			m := v1alpha1.MemberStatus{Name: fmt.Sprint("demo-", i), ID: fmt.Sprint(i), Ready: kind == 's', Learner: kind == 'l'}
			if kind == 'c' {
				m.Reason = reason.Corrupt
			}
			c.Status.Members = append(c.Status.Members, m)
		}
		if _, err := replaceable(c, "demo-0"); (err == nil) != (refusal == "") || !strings.Contains(fmt.Sprint(err), refusal) {
			t.Errorf("%q gives %v, want %q", members, err, refusal)
		}
	}
}
