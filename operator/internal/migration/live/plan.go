package live

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/holdfast-etcd/holdfast/operator/internal/migration/legacy"
)

// Plan shows each step and each obstacle, and fails if there is an obstacle. It writes nothing.
func (m *Migrator) Plan(ctx context.Context) error {
	if err := m.load(ctx); err != nil {
		return err
	}
	if m.migration != nil {
		m.say("The migration of %s from %s is under way, in phase %s.", m.Names, m.from, m.migration.Phase)
		if m.migration.Phase == legacy.Reverting || m.migration.Phase == legacy.Reverted {
			m.say("Run %s to its end.", m.command("revert"))
			return nil
		}
		m.say("`finish` is the one-way step. It will:")
		printSteps(m, m.finishSteps(*m.migration))
		return nil
	}
	s, err := m.survey(ctx)
	if err != nil {
		return err
	}
	m.say("Cluster %s of %s has the members %s.", m.Names, m.from, strings.Join(slices.Sorted(maps.Keys(s.migration.Peers)), ", "))
	if s.cluster != nil {
		spec, err := yaml.Marshal(s.cluster.Spec)
		if err != nil {
			return err
		}
		m.say("\nIts copy gets this spec:\n  %s", strings.ReplaceAll(strings.TrimSpace(string(spec)), "\n", "\n  "))
	}
	steps, err := m.startSteps(ctx)
	if err != nil {
		return err
	}
	m.say("\n`start` will:")
	printSteps(m, steps)
	m.say("\n`revert` undoes all that. `finish` is the one-way step, and will:")
	printSteps(m, m.finishSteps(s.migration))
	m.say("")
	s.printNotes(m)
	if err := s.refusal(); err != nil {
		return err
	}
	m.say("Nothing stands in the way. Next: %s.", m.command("start"))
	return nil
}

func (m *Migrator) startSteps(ctx context.Context) ([]string, error) {
	var steps []string
	if m.from == legacy.CoreOS && !m.paused() {
		steps = append(steps, "Set spec.paused on the old object.")
	}
	steps = append(steps, "Freeze the old object against writes and deletion, with the ValidatingAdmissionPolicy "+m.freezeName()+".")
	all, err := m.dependents(ctx)
	if owned := slices.DeleteFunc(all, func(d dependent) bool { return !slices.ContainsFunc(d.GetOwnerReferences(), m.ownedByOld) }); len(owned) > 0 {
		steps = append(steps, "Take its owner reference off "+join(owned)+".")
	}
	steps = append(steps, "Copy it to an EtcdCluster of Holdfast's.")
	if m.from.InPlace() {
		return append(steps, "Add the Service "+m.ClientService()+". The old StatefulSet and its pods run on as they are."), err
	}
	return append(steps,
		"Have the Services "+m.Name+" and "+m.ClientService()+" lead to both old and new members.",
		"Add Holdfast's members one at a time, each as a learner and then as a voter. The old ones run on."), err
}

func (m *Migrator) finishSteps(migration legacy.Migration) []string {
	const last = "End the freeze, and delete the old object."
	if !m.from.InPlace() {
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

func printSteps(m *Migrator, steps []string) {
	for i, step := range steps {
		m.say("  %d. %s", i+1, step)
	}
}

func (s *survey) block(format string, args ...any) {
	s.obstacles = append(s.obstacles, fmt.Sprintf(format, args...))
}

func (s *survey) note(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}

func (s *survey) printNotes(m *Migrator) {
	for _, note := range s.notes {
		m.say("Note: %s.", note)
	}
}

func (s *survey) refusal() error {
	if len(s.obstacles) == 0 {
		return nil
	}
	return errors.New("this stands in the way:\n  - " + strings.Join(s.obstacles, "\n  - "))
}
