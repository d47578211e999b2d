package objects

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/internal/migration/legacy"
)

// The CoreOS operator bootstraps a new cluster for an object that has no status.phase, even while that is paused. It
// then deletes every pod of the object's that is no member of the new cluster, and with it the data. An object that was
// recreated from its manifest has no status.phase.

// phaseRunning is the status.phase that tells the CoreOS operator that the object has its cluster already.
const phaseRunning = "Running"

func (m *Pair) oldPhase() string {
	phase, _, _ := unstructured.NestedString(m.Old.Object, "status", "phase")
	return phase
}

// PrepareHandBack makes sure that the old operator will not bootstrap a new cluster once it gets its pods back. It
// returns an error if the pods cannot be handed back safely.
func (m *Pair) PrepareHandBack(ctx context.Context) error {
	if m.From != legacy.CoreOS {
		return nil
	}
	all, err := m.Dependents(ctx)
	if err != nil {
		return err
	}
	var due, remade bool
	var later []Dependent
	for _, d := range slices.DeleteFunc(all, func(d Dependent) bool { return d.Kind != "Pod" }) {
		before, ours, err := m.previousOf(d)
		if err != nil {
			return err
		}
		due, remade = due || ours, remade || ours && before.Owner != nil && !m.OwnedByOld(*before.Owner)
		// If the old object was recreated, all of the original cluster's pods are older than it.
		if slices.ContainsFunc(d.GetOwnerReferences(), m.OwnedByOld) && !d.GetCreationTimestamp().Time.Before(m.Old.GetCreationTimestamp().Time) {
			later = append(later, d)
		}
	}
	switch {
	case remade && len(later) > 0:
		return fmt.Errorf("refused: the old operator has founded another cluster for the old object, and would delete the pods of this one: stop that operator, delete %s, and run %s again", Join(later), m.Command("revert"))
	case !due || m.oldPhase() == phaseRunning && m.Paused():
		return nil
	}
	return m.markRunning(ctx)
}

// markRunning sets the old object's status.phase to Running. It also pauses the object, since an operator that saw only
// some of the pods would remove the other members.
func (m *Pair) markRunning(ctx context.Context) error {
	if err := m.Unfreeze(ctx); err != nil {
		return err
	}
	if err := m.pause(ctx); err != nil {
		return err
	}
	if err := m.Client.Patch(ctx, m.Old, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":{"phase":%q}}`, phaseRunning))); err != nil {
		return err
	}
	if m.oldPhase() != phaseRunning {
		return fmt.Errorf("refused: the old object does not keep status.phase, without which its operator founds another cluster and deletes these pods: set it to %s, and run %s again", phaseRunning, m.Command("revert"))
	}
	m.Say("Set status.phase of the old object to %s, so that its operator founds no other cluster.", phaseRunning)
	return nil
}
