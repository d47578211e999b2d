// Package objects reads and changes the Kubernetes objects of one migration: the older operator's object, its copy as an
// EtcdCluster, and all that the old object owns.
package objects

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
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

const pollInterval = 200 * time.Millisecond

// Pair is an older operator's cluster object and the EtcdCluster of the same name, with the clients and the options
// that one `migrate` command needs to work on them.
type Pair struct {
	render.Names
	Client client.Client
	// Members talks to the members' etcd. It takes a pod's name in place of an IP address.
	Members *members.Client
	Out     io.Writer
	// Timeout bounds each wait.
	Timeout time.Duration
	// CredentialsSecret names the Secret with a root user's name and password, if etcd's authentication is on.
	CredentialsSecret string
	// ClientSecretName names the Secret with a client certificate, if the cluster speaks TLS and the certificate is not
	// in a Secret with a standard name.
	ClientSecretName string
	// OperatorStopped skips the search for a running old operator, because the user has said that it is stopped.
	OperatorStopped bool

	// Cluster, Migration and Old are set by Load. Each is nil if there is none.
	Cluster   *v1alpha1.EtcdCluster
	Migration *legacy.Migration
	Old       *unstructured.Unstructured
	// From is the API of the migration, or else of the old object.
	From legacy.API
}

// Key returns the namespace and name that both objects have.
func (m *Pair) Key() client.ObjectKey {
	return client.ObjectKey{Namespace: m.Namespace, Name: m.Name}
}

// Say prints one line for the user.
func (m *Pair) Say(format string, args ...any) { fmt.Fprintf(m.Out, format+"\n", args...) }

// Command returns the command line of a `migrate` subcommand for this cluster, quoted for a message.
func (m *Pair) Command(verb string) string {
	return "`kubectl holdfast migrate " + verb + " " + m.Name + "`"
}

// Load reads the EtcdCluster, its migration and the old object. It is no error if any of them is missing.
func (m *Pair) Load(ctx context.Context) error {
	if err := m.LoadCluster(ctx); err != nil {
		return err
	}
	apis := []legacy.API{legacy.EtcdIO, legacy.CoreOS}
	if m.Old = nil; m.Migration != nil {
		m.From, apis = m.Migration.From, []legacy.API{m.Migration.From}
	}
	for _, api := range apis {
		old := &unstructured.Unstructured{}
		old.SetGroupVersionKind(api.Kind())
		switch err := m.Client.Get(ctx, m.Key(), old); {
		case meta.IsNoMatchError(err), err != nil && client.IgnoreNotFound(err) == nil:
		case err != nil:
			return err
		case m.Old != nil:
			return fmt.Errorf("both %s and %s have a cluster %s, and only one can have its Service: delete the other", m.From, api, m.Names)
		default:
			m.Old, m.From = old, api
		}
	}
	return nil
}

// LoadCluster reads only the EtcdCluster and its migration.
func (m *Pair) LoadCluster(ctx context.Context) (err error) {
	m.Migration = nil
	if m.Cluster, err = kube.Find[v1alpha1.EtcdCluster](ctx, m.Client, m.Namespace, m.Name); meta.IsNoMatchError(err) {
		return errors.New("this Kubernetes cluster does not have Holdfast: install the operator first")
	} else if m.Cluster == nil {
		return err
	}
	if m.Migration, err = legacy.Of(m.Cluster); err != nil {
		return fmt.Errorf("the annotation %s of cluster %s cannot be read: %w", legacy.Annotation, m.Name, err)
	}
	return nil
}

// NoOldCluster returns the error that says that no older operator has a cluster of this name.
func (m *Pair) NoOldCluster() error {
	return fmt.Errorf("neither %s nor %s has a cluster %s in namespace %s", legacy.EtcdIO, legacy.CoreOS, m.Name, m.Namespace)
}

// RequestPhase sets the phase, unless someone else has changed that since it was read.
func (m *Pair) RequestPhase(ctx context.Context, phase legacy.Phase) error {
	read := m.Migration.Phase
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if err := m.LoadCluster(ctx); err != nil || m.Migration != nil && m.Migration.Phase == phase {
			return err
		}
		if m.Migration == nil || m.Migration.Phase != read {
			return fmt.Errorf("the migration of %s has moved on meanwhile: see %s", m.Name, m.Command("plan"))
		}
		next := m.Cluster.DeepCopy()
		m.Migration.Mark(&next.ObjectMeta, phase)
		return m.Patch(ctx, m.Cluster, next)
	})
}

// Patch sends the difference between two states of an object, and fails if the object has changed since it was read.
func (m *Pair) Patch(ctx context.Context, from, to client.Object) error {
	return m.Client.Patch(ctx, to, client.MergeFromWithOptions(from, client.MergeFromWithOptimisticLock{}))
}

// Poll calls check until it returns true or an error. If time runs out, the error says what was waited for.
func (m *Pair) Poll(ctx context.Context, what string, check func() (bool, error)) error {
	err := wait.PollUntilContextTimeout(ctx, pollInterval, m.Timeout, true, func(context.Context) (bool, error) { return check() })
	if wait.Interrupted(err) && ctx.Err() == nil {
		return fmt.Errorf("waited %s for %s. Nothing is undone, and the command can be run again", m.Timeout, what)
	}
	return err
}

// Follow prints the messages of the cluster's Progressing condition until done returns true. done is called with the
// condition's reason.
func (m *Pair) Follow(ctx context.Context, what string, done func(why string) (bool, error)) error {
	var said string
	return m.Poll(ctx, what+" (see that the operator runs, and `kubectl holdfast status "+m.Name+"`)", func() (bool, error) {
		if err := m.LoadCluster(ctx); err != nil {
			return false, err
		}
		if m.Cluster == nil {
			return done("")
		}
		progress := meta.FindStatusCondition(m.Cluster.Status.Conditions, v1alpha1.ConditionProgressing)
		if progress == nil {
			return done("")
		}
		over, err := done(progress.Reason)
		if !over && progress.Reason != reason.AwaitingFinish && progress.Message != said {
			said = progress.Message
			m.Say("  %s.", said)
		}
		return over, err
	})
}
