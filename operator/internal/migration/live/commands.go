package live

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/legacy"
)

// Start freezes the old object, and copies it. It returns once the operator has nothing more to do before Finish.
func (m *Migrator) Start(ctx context.Context) error {
	if err := m.load(ctx); err != nil {
		return err
	}
	var err error
	switch {
	case m.migration == nil:
		err = m.begin(ctx)
	case m.migration.Committed():
		err = fmt.Errorf("the migration is past its start: run %s to its end", m.command("finish"))
	case m.migration.Phase == legacy.Reverted || m.cluster.DeletionTimestamp != nil:
		err = fmt.Errorf("the migration has been taken back: run %s to its end first", m.command("revert"))
	default:
		err = m.resume(ctx)
	}
	if err != nil {
		return err
	}
	err = m.follow(ctx, "the members", func(reason string) (bool, error) {
		if m.migration == nil || m.migration.Phase != legacy.Started {
			return false, errors.New("someone else has ended the migration")
		}
		return reason == reasonAwaitingFinish, nil
	})
	if err == nil {
		m.say("Cluster %s is ready to finish. Keep the old operator stopped, and run %s, and then `finish` or `revert`.", m.Name, m.command("verify"))
	}
	return err
}

func (m *Migrator) begin(ctx context.Context) error {
	s, err := m.survey(ctx)
	if err := errors.Join(err, s.refusal()); err != nil {
		return err
	}
	s.printNotes(m)
	if err := m.freeze(ctx); err != nil {
		return err
	}
	// Only now can the old object no longer change, so it is read again.
	if err := m.load(ctx); err != nil {
		return err
	}
	s, err = m.survey(ctx)
	if err := errors.Join(err, s.refusal()); err != nil {
		return fmt.Errorf("%w\nThe old object is frozen: run `start` again, or %s", err, m.command("revert"))
	}
	if err := m.removeOwner(ctx, s.migration); err != nil {
		return err
	}
	if err := m.Client.Create(ctx, s.cluster); err != nil {
		return err
	}
	m.say("Copied it to the EtcdCluster %s of %s.", m.Name, v1alpha1.GroupVersion.Group)
	return nil
}

// resume also protects an old object that has been made again since, and calls off a revert.
func (m *Migrator) resume(ctx context.Context) error {
	if m.old != nil {
		if err := m.freeze(ctx); err != nil {
			return err
		}
	}
	return m.requestPhase(ctx, legacy.Started)
}

// Revert hands the cluster back to the old operator, however far Start has come.
func (m *Migrator) Revert(ctx context.Context) error {
	if err := m.load(ctx); err != nil {
		return err
	}
	switch {
	case m.migration != nil && m.migration.Committed():
		return fmt.Errorf("refused: `finish` has begun, and there is no way back: run %s to its end", m.command("finish"))
	case m.old == nil && m.migration != nil:
		return fmt.Errorf("refused: the old object is gone, so there is nothing to go back to: with the old operator stopped, create it again and repeat this command, or run %s", m.command("finish"))
	case m.old == nil:
		return m.noOldCluster()
	case m.migration != nil:
		if err := m.withdraw(ctx); err != nil {
			return err
		}
	default:
		// The old operator would remove members of ours that still vote.
		set, err := kube.Find[appsv1.StatefulSet](ctx, m.Client, m.Namespace, m.Name)
		if err != nil {
			return err
		}
		if set != nil && m.Owns(set) {
			return fmt.Errorf("refused: StatefulSet %s is Holdfast's, and no migration is under way. If its EtcdCluster was lost during one, apply the converted manifest, and the operator takes the migration up again", m.Name)
		}
	}
	if err := m.prepareHandBack(ctx); err != nil {
		return err
	}
	if err := m.restoreOwner(ctx); err != nil {
		return err
	}
	if m.migration != nil {
		if err := m.removeCluster(ctx); err != nil {
			return err
		}
	}
	if err := m.unfreeze(ctx); err != nil {
		return err
	}
	if err := m.unpause(ctx); err != nil {
		return err
	}
	m.say("Cluster %s is the old operator's again, with every write made meanwhile. Start that operator.", m.Name)
	return nil
}

// withdraw returns once only the old members are left.
func (m *Migrator) withdraw(ctx context.Context) error {
	// The operator does nothing before it has set its finalizer, so one that has never run is not waited for.
	if !controllerutil.ContainsFinalizer(m.cluster, v1alpha1.Finalizer) {
		switch err := (action.Delete{Object: m.cluster}).Do(ctx, m.Client); {
		case err == nil:
			return nil
		case !action.Outdated(err):
			return err
		}
	}
	if m.migration.Phase == legacy.Started {
		if err := m.requestPhase(ctx, legacy.Reverting); err != nil {
			return err
		}
	}
	return m.follow(ctx, "Holdfast's members to leave", func(reason string) (bool, error) {
		switch {
		case m.migration == nil:
			return m.cluster == nil, nil
		case reason == reasonRevertBlocked:
			return false, fmt.Errorf("no old member is left to carry on: run %s", m.command("finish"))
		case !slices.Contains([]legacy.Phase{legacy.Reverting, legacy.Reverted}, m.migration.Phase):
			return false, errors.New("someone else has called the revert off")
		}
		return m.migration.Phase == legacy.Reverted, nil
	})
}

func (m *Migrator) removeCluster(ctx context.Context) error {
	if err := m.loadCluster(ctx); err != nil || m.cluster == nil {
		return err
	}
	if m.cluster.DeletionTimestamp == nil {
		if err := (action.Delete{Object: m.cluster, AnyVersion: true}).Do(ctx, m.Client); err != nil {
			return err
		}
	}
	return m.follow(ctx, "the EtcdCluster to go", func(string) (bool, error) { return m.cluster == nil, nil })
}

// Finish is the one-way step. It calls confirm after its checks, and before its first write.
func (m *Migrator) Finish(ctx context.Context, confirm func() error) error {
	if err := m.load(ctx); err != nil {
		return err
	}
	switch {
	case m.migration == nil && m.cluster != nil && m.old == nil:
		m.say("Cluster %s is Holdfast's, and has no migration to finish.", m.Name)
		return m.printManifest()
	case m.migration == nil && m.old == nil:
		return m.noOldCluster()
	case m.migration == nil:
		return fmt.Errorf("no migration is under way: begin with %s", m.command("plan"))
	case m.migration.Phase == legacy.Reverted || m.cluster.DeletionTimestamp != nil:
		return fmt.Errorf("the migration has been taken back: run %s to its end", m.command("revert"))
	case !m.migration.Committed():
		if err := m.commit(ctx, confirm); err != nil {
			return err
		}
	}
	err := m.follow(ctx, "the old pods to go", func(string) (bool, error) {
		if m.cluster == nil {
			return false, errors.New("the EtcdCluster has been deleted")
		}
		return m.migration != nil && m.migration.Phase == legacy.Finished, nil
	})
	for _, step := range []func(context.Context) error{m.unfreeze, m.removeOld, m.cleanUp, m.unmark} {
		if err == nil {
			err = step(ctx)
		}
	}
	if err != nil {
		return err
	}
	m.say("Cluster %s is Holdfast's.", m.Name)
	return m.printManifest()
}

func (m *Migrator) commit(ctx context.Context, confirm func() error) error {
	s := &survey{cluster: m.cluster, migration: *m.migration}
	if err := errors.Join(m.checkOperator(ctx, s), m.checkPodSecurity(ctx, s)); err != nil {
		return err
	}
	if err := m.compareMembers(ctx); err != nil {
		s.block("%v", err)
	}
	if err := s.refusal(); err != nil {
		return err
	}
	s.printNotes(m)
	m.say("`finish` cannot be undone. It will:")
	printSteps(m, m.finishSteps(*m.migration))
	if err := confirm(); err != nil {
		return err
	}
	return m.requestPhase(ctx, legacy.Finishing)
}

// removeOld orphans whatever the old object may still own.
func (m *Migrator) removeOld(ctx context.Context) error {
	if m.old == nil {
		return nil
	}
	if m.old.GetDeletionTimestamp() == nil {
		if err := (action.Delete{Object: m.old, AnyVersion: true, Orphan: true}).Do(ctx, m.Client); err != nil {
			return err
		}
		m.say("Deleted the old object.")
	}
	return m.poll(ctx, "the old object to go (see its finalizers)", func() (bool, error) {
		now := &metav1.PartialObjectMetadata{}
		now.SetGroupVersionKind(m.from.Kind())
		err := m.Client.Get(ctx, m.key(), now)
		return now.UID != m.old.GetUID(), client.IgnoreNotFound(err)
	})
}

func (m *Migrator) unmark(ctx context.Context) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if err := m.loadCluster(ctx); err != nil || m.migration == nil {
			return err
		}
		next := m.cluster.DeepCopy()
		delete(next.Annotations, legacy.Annotation)
		return m.patch(ctx, m.cluster, next)
	})
}
