package decide

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

func TestAnUpgradeWaitsUntilEveryMemberRunsThePatchThatItNeeds(t *testing.T) {
	f := settled(3, onClaims())
	f.probes[0].Status.Version, f.probes[1].Status.Version = "3.6.11", "3.6.11"
	f.Cluster.Spec.Version = "v3.7.4"
	f.catchUp()
	d := f.decide()
	expectActions(t, d)
	if said := meta.FindStatusCondition(d.Status.Conditions, v1alpha1.ConditionProgressing); said.Reason != reason.VersionRefused || !strings.Contains(said.Message, "v3.6.11") {
		t.Errorf("status says %+v", said)
	}
	f.probes[2].Status.Version = "3.6.11"
	f.catchUp()
	expectActions(t, f.decide(), "delete Pod demo-2")
}
