package live

import (
	"context"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/holdfast-etcd/holdfast/operator/internal/migration/legacy"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/objects"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/survey"
)

// Plan shows each step and each obstacle, and fails if there is an obstacle. It writes nothing.
func Plan(ctx context.Context, m *objects.Pair) error {
	if err := m.Load(ctx); err != nil {
		return err
	}
	if m.Migration != nil {
		m.Say("The migration of %s from %s is under way, in phase %s.", m.Names, m.From, m.Migration.Phase)
		if m.Migration.Phase == legacy.Reverting || m.Migration.Phase == legacy.Reverted {
			m.Say("Run %s to its end.", m.Command("revert"))
			return nil
		}
		m.Say("`finish` is the one-way step. It will:")
		printSteps(m, finishSteps(m, *m.Migration))
		return nil
	}
	s, err := survey.Take(ctx, m)
	if err != nil {
		return err
	}
	m.Say("Cluster %s of %s has the members %s.", m.Names, m.From, strings.Join(slices.Sorted(maps.Keys(s.Migration.Peers)), ", "))
	if s.Cluster != nil {
		spec, err := yaml.Marshal(s.Cluster.Spec)
		if err != nil {
			return err
		}
		m.Say("\nIts copy gets this spec:\n  %s", strings.ReplaceAll(strings.TrimSpace(string(spec)), "\n", "\n  "))
	}
	steps, err := startSteps(ctx, m)
	if err != nil {
		return err
	}
	m.Say("\n`start` will:")
	printSteps(m, steps)
	m.Say("\n`revert` undoes all that. `finish` is the one-way step, and will:")
	printSteps(m, finishSteps(m, s.Migration))
	m.Say("")
	s.PrintNotes(m)
	if err := s.Refusal(); err != nil {
		return err
	}
	m.Say("Nothing stands in the way. Next: %s.", m.Command("start"))
	return nil
}

func startSteps(ctx context.Context, m *objects.Pair) ([]string, error) {
	var steps []string
	if m.From == legacy.CoreOS && !m.Paused() {
		steps = append(steps, "Set spec.paused on the old object.")
	}
	steps = append(steps, "Freeze the old object against writes and deletion, with the ValidatingAdmissionPolicy "+m.FreezeName()+".")
	all, err := m.Dependents(ctx)
	if owned := slices.DeleteFunc(all, func(d objects.Dependent) bool { return !slices.ContainsFunc(d.GetOwnerReferences(), m.OwnedByOld) }); len(owned) > 0 {
		steps = append(steps, "Take its owner reference off "+objects.Join(owned)+".")
	}
	steps = append(steps, "Copy it to an EtcdCluster of Holdfast's.")
	if m.From.InPlace() {
		return append(steps, "Add the Service "+m.ClientService()+". The old StatefulSet and its pods run on as they are."), err
	}
	return append(steps,
		"Have the Services "+m.Name+" and "+m.ClientService()+" lead to both old and new members.",
		"Add Holdfast's members one at a time, each as a learner and then as a voter. The old ones run on."), err
}

func finishSteps(m *objects.Pair, migration legacy.Migration) []string {
	const last = "End the freeze, and delete the old object."
	if !m.From.InPlace() {
		return []string{
			"Have the Service " + m.ClientService() + " lead only to the new members.",
			"Remove the old members one at a time, and delete their pods. Their claims stay.", last,
		}
	}
	roll := "Restart the members one at a time under Holdfast's agent, with their claims and IDs. Once, a root init container hands each one's data to the pod's user."
	if migration.DataDir == "" {
		roll = "Replace the members one at a time, since their data goes with their pods. A cluster of fewer than 3 grows to 3 for that."
	} else if len(migration.Peers) < 3 {
		roll += " With fewer than 3 members, each restart is a short outage."
	}
	return []string{
		"Have the Service " + m.Name + " publish unready addresses.",
		"Recreate the StatefulSet with its old selector, leaving the pods running.", roll, last,
	}
}

func printSteps(m *objects.Pair, steps []string) {
	for i, step := range steps {
		m.Say("  %d. %s", i+1, step)
	}
}
