// Package backup has the Gherkin steps that take backups, handle their snapshot files, and restore clusters from them.
package backup

import (
	"cmp"
	"path"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps/cluster"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/traffic"
)

// Subject registers the Gherkin steps of this package.
type Subject struct{}

// Steps implements [step.Subject].
func (Subject) Steps() []step.Step {
	return backupSteps()
}

// state holds what this package's Gherkin steps remember within one scenario.
type state struct {
	// promised holds the writes that each snapshot must contain: those acknowledged before it was requested. The key is
	// the name of a backup, the claim and path of an upload, or the constant theFile.
	promised map[string]*traffic.Ledger
	// file is the path of the snapshot that was last saved or downloaded to the machine that runs the scenario.
	file string
	// down and up are when the operator was last stopped and started again to make it miss scheduled backups.
	down, up time.Time
}

func stateOf(s *scene.Scene) *state {
	st := scene.State[state](s)
	if st.promised == nil {
		st.promised = map[string]*traffic.Ledger{}
		cluster.AfterCreate(s, func(object *unstructured.Unstructured) { st.inheritWrites(s.Cluster, object) })
	}
	return st
}

// inheritWrites adds the writes in a snapshot to the acknowledged writes of cluster c, if object says that c is
// restored from that snapshot. They are then checked like the cluster's own.
func (st *state) inheritWrites(c *scene.Cluster, object *unstructured.Unstructured) {
	from := func(field string) string {
		value, _, _ := unstructured.NestedString(object.Object, "spec", "restore", field)
		return value
	}
	if writes := cmp.Or(st.promised[from("backupName")], st.promised[path.Join(from("claimName"), from("path"))]); writes != nil {
		c.Ledger.Include(writes)
	}
}
