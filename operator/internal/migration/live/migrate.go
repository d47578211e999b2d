// Package live moves a running cluster from an older operator to this one, and back. It does what takes a user's
// rights and consent. The operator does the rest, when the annotation of package legacy asks it to.
//
// Each command reads where things stand and makes only the writes that are missing, so it can be cut off anywhere.
package live

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/members"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/legacy"
)

const pollInterval = 200 * time.Millisecond

// The operator's reasons that a command waits for.
const (
	reasonAwaitingFinish = "AwaitingFinish"
	reasonRevertBlocked  = "RevertBlocked"
)

// Migrator runs one command on one cluster.
type Migrator struct {
	render.Names
	Client client.Client
	// Members takes a pod's name for its address.
	Members *members.Client
	Out     io.Writer
	// Timeout bounds each wait.
	Timeout time.Duration
	// CredentialsSecret is for a cluster that has etcd's authentication on.
	CredentialsSecret string
	// ClientSecretName is for a cluster that speaks TLS, and keeps its client's certificate in no usual place.
	ClientSecretName string
	// OperatorStopped is the user's word that whatever looks like the old operator is not.
	OperatorStopped bool

	// What load has found. Each is nil if there is none.
	cluster   *v1alpha1.EtcdCluster
	migration *legacy.Migration
	old       *unstructured.Unstructured
	// from is the API of the migration, or else of the old object.
	from legacy.API
}

func (m *Migrator) key() client.ObjectKey {
	return client.ObjectKey{Namespace: m.Namespace, Name: m.Name}
}

func (m *Migrator) say(format string, args ...any) { fmt.Fprintf(m.Out, format+"\n", args...) }

// command is a subcommand as a message names it.
func (m *Migrator) command(verb string) string {
	return "`kubectl holdfast migrate " + verb + " " + m.Name + "`"
}

func (m *Migrator) load(ctx context.Context) error {
	if err := m.loadCluster(ctx); err != nil {
		return err
	}
	apis := []legacy.API{legacy.EtcdIO, legacy.CoreOS}
	if m.old = nil; m.migration != nil {
		m.from, apis = m.migration.From, []legacy.API{m.migration.From}
	}
	for _, api := range apis {
		old := &unstructured.Unstructured{}
		old.SetGroupVersionKind(api.Kind())
		switch err := m.Client.Get(ctx, m.key(), old); {
		case meta.IsNoMatchError(err), err != nil && client.IgnoreNotFound(err) == nil:
		case err != nil:
			return err
		case m.old != nil:
			return fmt.Errorf("both %s and %s have a cluster %s, and only one can have its Service: delete the other", m.from, api, m.Names)
		default:
			m.old, m.from = old, api
		}
	}
	return nil
}

func (m *Migrator) loadCluster(ctx context.Context) (err error) {
	m.migration = nil
	if m.cluster, err = kube.Find[v1alpha1.EtcdCluster](ctx, m.Client, m.Namespace, m.Name); meta.IsNoMatchError(err) {
		return errors.New("this Kubernetes cluster does not have Holdfast: install the operator first")
	} else if m.cluster == nil {
		return err
	}
	if m.migration, err = legacy.Of(m.cluster); err != nil {
		return fmt.Errorf("the annotation %s of cluster %s cannot be read: %w", legacy.Annotation, m.Name, err)
	}
	return nil
}

func (m *Migrator) noOldCluster() error {
	return fmt.Errorf("neither %s nor %s has a cluster %s in namespace %s", legacy.EtcdIO, legacy.CoreOS, m.Name, m.Namespace)
}

// requestPhase sets the phase, unless someone else has changed that since it was read.
func (m *Migrator) requestPhase(ctx context.Context, phase legacy.Phase) error {
	read := m.migration.Phase
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if err := m.loadCluster(ctx); err != nil || m.migration != nil && m.migration.Phase == phase {
			return err
		}
		if m.migration == nil || m.migration.Phase != read {
			return fmt.Errorf("the migration of %s has moved on meanwhile: see %s", m.Name, m.command("plan"))
		}
		next := m.cluster.DeepCopy()
		m.migration.Mark(&next.ObjectMeta, phase)
		return m.patch(ctx, m.cluster, next)
	})
}

func (m *Migrator) patch(ctx context.Context, from, to client.Object) error {
	return m.Client.Patch(ctx, to, client.MergeFromWithOptions(from, client.MergeFromWithOptimisticLock{}))
}

// poll waits for a check. If time runs out, the error says what was waited for.
func (m *Migrator) poll(ctx context.Context, what string, check func() (bool, error)) error {
	err := wait.PollUntilContextTimeout(ctx, pollInterval, m.Timeout, true, func(context.Context) (bool, error) { return check() })
	if wait.Interrupted(err) && ctx.Err() == nil {
		return fmt.Errorf("waited %s for %s. Nothing is undone, and the command can be run again", m.Timeout, what)
	}
	return err
}

// follow prints what the operator says, until done is true. The reason is that of the condition Progressing.
func (m *Migrator) follow(ctx context.Context, what string, done func(reason string) (bool, error)) error {
	var said string
	return m.poll(ctx, what+" (see that the operator runs, and `kubectl holdfast status "+m.Name+"`)", func() (bool, error) {
		if err := m.loadCluster(ctx); err != nil {
			return false, err
		}
		if m.cluster == nil {
			return done("")
		}
		progress := meta.FindStatusCondition(m.cluster.Status.Conditions, v1alpha1.ConditionProgressing)
		if progress == nil {
			return done("")
		}
		over, err := done(progress.Reason)
		if !over && progress.Reason != reasonAwaitingFinish && progress.Message != said {
			said = progress.Message
			m.say("  %s.", said)
		}
		return over, err
	})
}
