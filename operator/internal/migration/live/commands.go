// Package live moves a running cluster from an older operator to this one, and back. It does what needs a user's RBAC
// permissions and consent. The operator does the rest, when the annotation of package legacy asks it to.
//
// Each command reads where things stand and makes only the writes that are missing, so it can be interrupted at any
// point and run again.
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
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/objects"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/survey"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// Start blocks all changes to the older operator's cluster object, and creates an EtcdCluster from it. It returns once
// the operator has nothing more to do before Finish.
func Start(ctx context.Context, m *objects.Pair) error {
	if err := m.Load(ctx); err != nil {
		return err
	}
	var err error
	switch {
	case m.Migration == nil:
		err = begin(ctx, m)
	case m.Migration.Committed():
		err = fmt.Errorf("the migration is past its start: run %s to its end", m.Command("finish"))
	case m.Migration.Phase == legacy.Reverted || m.Cluster.DeletionTimestamp != nil:
		err = fmt.Errorf("the migration has been taken back: run %s to its end first", m.Command("revert"))
	default:
		err = resume(ctx, m)
	}
	if err != nil {
		return err
	}
	err = m.Follow(ctx, "the members", func(why string) (bool, error) {
		if m.Migration == nil || m.Migration.Phase != legacy.Started {
			return false, errors.New("someone else has ended the migration")
		}
		return why == reason.AwaitingFinish, nil
	})
	if err == nil {
		m.Say("Cluster %s is ready to finish. Keep the old operator stopped, and run %s, and then `finish` or `revert`.", m.Name, m.Command("verify"))
	}
	return err
}

// begin starts a new migration: it checks the old cluster, freezes its object, detaches what that owns, and creates the
// EtcdCluster.
func begin(ctx context.Context, m *objects.Pair) error {
	s, err := survey.Take(ctx, m)
	if err := errors.Join(err, s.Refusal()); err != nil {
		return err
	}
	s.PrintNotes(m)
	if err := m.Freeze(ctx); err != nil {
		return err
	}
	// The old object could still change before the freeze, so it is read and checked again.
	if err := m.Load(ctx); err != nil {
		return err
	}
	s, err = survey.Take(ctx, m)
	if err := errors.Join(err, s.Refusal()); err != nil {
		return fmt.Errorf("%w\nThe old object is frozen: run `start` again, or %s", err, m.Command("revert"))
	}
	if err := m.RemoveOwner(ctx, s.Migration); err != nil {
		return err
	}
	if err := m.Client.Create(ctx, s.Cluster); err != nil {
		return err
	}
	m.Say("Copied it to the EtcdCluster %s of %s.", m.Name, v1alpha1.GroupVersion.Group)
	return nil
}

// resume continues a migration that has begun. It freezes the old object again, which may have been recreated since,
// and calls off a revert.
func resume(ctx context.Context, m *objects.Pair) error {
	if m.Old != nil {
		if err := m.Freeze(ctx); err != nil {
			return err
		}
	}
	return m.RequestPhase(ctx, legacy.Started)
}

// Revert hands the cluster back to the old operator, however far Start has come.
func Revert(ctx context.Context, m *objects.Pair) error {
	if err := m.Load(ctx); err != nil {
		return err
	}
	switch {
	case m.Migration != nil && m.Migration.Committed():
		return fmt.Errorf("refused: `finish` has begun, and there is no way back: run %s to its end", m.Command("finish"))
	case m.Old == nil && m.Migration != nil:
		return fmt.Errorf("refused: the old object is gone, so there is nothing to go back to: with the old operator stopped, create it again and repeat this command, or run %s", m.Command("finish"))
	case m.Old == nil:
		return m.NoOldCluster()
	case m.Migration != nil:
		if err := withdraw(ctx, m); err != nil {
			return err
		}
	default:
		// Refuse while this operator's StatefulSet exists, since the old operator would remove any of its members that
		// still vote.
		set, err := kube.Find[appsv1.StatefulSet](ctx, m.Client, m.Namespace, m.Name)
		if err != nil {
			return err
		}
		if set != nil && m.Owns(set) {
			return fmt.Errorf("refused: StatefulSet %s is Holdfast's, and no migration is under way. If its EtcdCluster was lost during one, apply the converted manifest, and the operator takes the migration up again", m.Name)
		}
	}
	if err := m.PrepareHandBack(ctx); err != nil {
		return err
	}
	if err := m.RestoreOwner(ctx); err != nil {
		return err
	}
	if m.Migration != nil {
		if err := removeCluster(ctx, m); err != nil {
			return err
		}
	}
	if err := m.Unfreeze(ctx); err != nil {
		return err
	}
	if err := m.Unpause(ctx); err != nil {
		return err
	}
	m.Say("Cluster %s is the old operator's again, with every write made meanwhile. Start that operator.", m.Name)
	return nil
}

// withdraw asks the operator to remove its members, and waits until only the old ones are left.
func withdraw(ctx context.Context, m *objects.Pair) error {
	// The operator does nothing before it has added its finalizer, so without the finalizer there is nothing to wait
	// for.
	if !controllerutil.ContainsFinalizer(m.Cluster, v1alpha1.Finalizer) {
		switch err := (action.Delete{Object: m.Cluster}).Do(ctx, m.Client); {
		case err == nil:
			return nil
		case !action.Outdated(err):
			return err
		}
	}
	if m.Migration.Phase == legacy.Started {
		if err := m.RequestPhase(ctx, legacy.Reverting); err != nil {
			return err
		}
	}
	return m.Follow(ctx, "Holdfast's members to leave", func(why string) (bool, error) {
		switch {
		case m.Migration == nil:
			return m.Cluster == nil, nil
		case why == reason.RevertBlocked:
			return false, fmt.Errorf("no old member is left to carry on: run %s", m.Command("finish"))
		case !slices.Contains([]legacy.Phase{legacy.Reverting, legacy.Reverted}, m.Migration.Phase):
			return false, errors.New("someone else has called the revert off")
		}
		return m.Migration.Phase == legacy.Reverted, nil
	})
}

func removeCluster(ctx context.Context, m *objects.Pair) error {
	if err := m.LoadCluster(ctx); err != nil || m.Cluster == nil {
		return err
	}
	if m.Cluster.DeletionTimestamp == nil {
		if err := (action.Delete{Object: m.Cluster, AnyVersion: true}).Do(ctx, m.Client); err != nil {
			return err
		}
	}
	return m.Follow(ctx, "the EtcdCluster to go", func(string) (bool, error) { return m.Cluster == nil, nil })
}

// Finish completes a migration, which cannot be undone: the operator replaces the old pods, and the old object is
// deleted. It calls confirm after its checks, and before its first write.
func Finish(ctx context.Context, m *objects.Pair, confirm func() error) error {
	if err := m.Load(ctx); err != nil {
		return err
	}
	switch {
	case m.Migration == nil && m.Cluster != nil && m.Old == nil:
		m.Say("Cluster %s is Holdfast's, and has no migration to finish.", m.Name)
		return printManifest(m)
	case m.Migration == nil && m.Old == nil:
		return m.NoOldCluster()
	case m.Migration == nil:
		return fmt.Errorf("no migration is under way: begin with %s", m.Command("plan"))
	case m.Migration.Phase == legacy.Reverted || m.Cluster.DeletionTimestamp != nil:
		return fmt.Errorf("the migration has been taken back: run %s to its end", m.Command("revert"))
	case !m.Migration.Committed():
		if err := commit(ctx, m, confirm); err != nil {
			return err
		}
	}
	err := m.Follow(ctx, "the old pods to go", func(string) (bool, error) {
		if m.Cluster == nil {
			return false, errors.New("the EtcdCluster has been deleted")
		}
		return m.Migration != nil && m.Migration.Phase == legacy.Finished, nil
	})
	if err == nil {
		err = m.Unfreeze(ctx)
	}
	if err == nil {
		err = removeOld(ctx, m)
	}
	if err == nil {
		err = m.CleanUp(ctx)
	}
	if err == nil {
		err = unmark(ctx, m)
	}
	if err != nil {
		return err
	}
	m.Say("Cluster %s is Holdfast's.", m.Name)
	return printManifest(m)
}

// commit makes the last checks, asks for the user's consent, and sets the phase Finishing.
func commit(ctx context.Context, m *objects.Pair, confirm func() error) error {
	s := &survey.Survey{Cluster: m.Cluster, Migration: *m.Migration}
	if err := errors.Join(survey.CheckOperator(ctx, m, s), survey.CheckPodSecurity(ctx, m, s)); err != nil {
		return err
	}
	if err := compareMembers(ctx, m); err != nil {
		s.Block("%v", err)
	}
	if err := s.Refusal(); err != nil {
		return err
	}
	s.PrintNotes(m)
	m.Say("`finish` cannot be undone. It will:")
	printSteps(m, finishSteps(m, *m.Migration))
	if err := confirm(); err != nil {
		return err
	}
	return m.RequestPhase(ctx, legacy.Finishing)
}

// removeOld deletes the old object, and waits for it to go. Whatever that may still own is orphaned, and not deleted.
func removeOld(ctx context.Context, m *objects.Pair) error {
	if m.Old == nil {
		return nil
	}
	if m.Old.GetDeletionTimestamp() == nil {
		if err := (action.Delete{Object: m.Old, AnyVersion: true, Orphan: true}).Do(ctx, m.Client); err != nil {
			return err
		}
		m.Say("Deleted the old object.")
	}
	return m.Poll(ctx, "the old object to go (see its finalizers)", func() (bool, error) {
		now := &metav1.PartialObjectMetadata{}
		now.SetGroupVersionKind(m.From.Kind())
		err := m.Client.Get(ctx, m.Key(), now)
		return now.UID != m.Old.GetUID(), client.IgnoreNotFound(err)
	})
}

func unmark(ctx context.Context, m *objects.Pair) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if err := m.LoadCluster(ctx); err != nil || m.Migration == nil {
			return err
		}
		next := m.Cluster.DeepCopy()
		delete(next.Annotations, legacy.Annotation)
		return m.Patch(ctx, m.Cluster, next)
	})
}
