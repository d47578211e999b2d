package clusters

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
	"github.com/holdfast-etcd/holdfast/operator/internal/plugin/session"
)

// UndeleteCommand returns `kubectl holdfast undelete`.
func UndeleteCommand(s *session.Session) *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "undelete NAME",
		Short: "Take back a deletion that is still blocked, with the data, the authorities and any claims that are terminating",
		Args:  cobra.ExactArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return undelete(cmd.Context(), s, args[0], timeout) },
	}
	cmd.Flags().DurationVar(&timeout, "timeout", 2*time.Minute, "how long to wait for the operator")
	return cmd
}

// undelete has the operator remove its finalizer from the EtcdCluster, since Kubernetes cannot undo a deletion, and
// then creates a copy.
func undelete(ctx context.Context, s *session.Session, name string, timeout time.Duration) error {
	c, err := s.Cluster(ctx, name)
	switch {
	case err != nil:
		return err
	case c.DeletionTimestamp == nil:
		return fmt.Errorf("cluster %s is not being deleted", name)
	case !meta.IsStatusConditionTrue(c.Status.Conditions, v1alpha1.ConditionDeletionBlocked) && c.Annotations[protocol.AnnotationUndelete] == "":
		return fmt.Errorf("refused: the deletion of %s is not blocked. Once it has ended, the same manifest takes up whatever claims its policy has retained", name)
	}
	// An error is ignored, since not everyone may read namespaces. The operator checks this too, and then does not act
	// on the request.
	if ending, _ := kube.NamespaceTerminating(ctx, s.Client, c.Namespace); ending {
		return fmt.Errorf("refused: namespace %s is being deleted, which cannot be taken back. See `kubectl holdfast volumes list` for what is kept", c.Namespace)
	}
	again := &v1alpha1.EtcdCluster{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "EtcdCluster"},
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: name, Labels: c.Labels, Annotations: maps.Clone(c.Annotations)},
		Spec:       c.Spec,
	}
	delete(again.Annotations, protocol.AnnotationUndelete)
	if err := s.Annotate(ctx, c, protocol.AnnotationUndelete, string(c.UID)); err != nil {
		return err
	}
	now, err := s.Await(ctx, c, timeout, func(now *v1alpha1.EtcdCluster) bool { return now.UID != c.UID })
	if apierrors.IsNotFound(err) {
		err = s.Client.Create(ctx, again.DeepCopy())
	} else if progress := meta.FindStatusCondition(now.Status.Conditions, v1alpha1.ConditionProgressing); err != nil && progress != nil {
		err = fmt.Errorf("the request stands, and the operator has not finished it (%s): %w", progress.Message, err)
	}
	// A controller such as Argo CD may have been quicker to create it.
	if err != nil && !apierrors.IsAlreadyExists(err) {
		manifest, encodeErr := yaml.Marshal(again)
		fmt.Fprintf(s.ErrOut, "The members keep their data. Run this command again or, if the EtcdCluster has gone, create it from this:\n%s", manifest)
		return errors.Join(err, encodeErr)
	}
	fmt.Fprintf(s.Out, "Cluster %s is back. A member whose claim was terminating restarts once, to get a new claim on the same volume.\n", name)
	return nil
}
