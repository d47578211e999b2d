package volumes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/retention"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
	"github.com/holdfast-etcd/holdfast/operator/internal/plugin/session"
)

var errClaimExists = errors.New("exists")

func rebindCommand(s *session.Session) *cobra.Command {
	var only []string
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "rebind NAME",
		Short: "Give the kept volumes of a cluster their claims again, so that its manifest takes up the same data",
		Args:  cobra.ExactArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return rebind(cmd.Context(), s, args[0], only, timeout) },
	}
	cmd.Flags().StringSliceVar(&only, "volume", nil, "rebind only these volumes, where several were kept for one claim")
	cmd.Flags().DurationVar(&timeout, "timeout", 2*time.Minute, "how long to wait for each claim to bind")
	return cmd
}

// rebind recreates the PVCs of a cluster's retained PVs. It checks every volume before it changes any, and can be run
// again after an interruption.
func rebind(ctx context.Context, s *session.Session, name string, only []string, timeout time.Duration) error {
	volumes, err := keptVolumes(ctx, s, s.Namespace)
	if err != nil {
		return err
	}
	volumes = slices.DeleteFunc(volumes, func(v corev1.PersistentVolume) bool {
		return render.ClusterOf(&v) != name || len(only) > 0 && !slices.Contains(only, v.Name)
	})
	if len(volumes) == 0 || len(volumes) < len(only) {
		return fmt.Errorf("no such volumes were kept for cluster %s in namespace %s: see `kubectl holdfast volumes list -A`", name, s.Namespace)
	}
	if ending, err := kube.NamespaceTerminating(ctx, s.Client, s.Namespace); ending {
		return fmt.Errorf("namespace %s does not exist, or is still being deleted: create it once it has gone", s.Namespace)
	} else if err != nil {
		return err
	}
	for i := range volumes {
		err = errors.Join(err, checkRebind(ctx, s, &volumes[i], volumes[:i]))
	}
	if errors.Is(err, errClaimExists) {
		return fmt.Errorf("nothing was changed:\n%w\nIf a new cluster has made them, save what it has stored since, and delete it, its EtcdBackups and those claims", err)
	} else if err != nil {
		return fmt.Errorf("nothing was changed:\n%w", err)
	}
	for _, volume := range volumes {
		if err := bindAgain(ctx, s, &volume, timeout); err != nil {
			return fmt.Errorf("volume %s is still kept, and the command can be run again: %w", volume.Name, err)
		}
		fmt.Fprintf(s.Out, "Claim %s is bound to volume %s.\n", volume.Spec.ClaimRef.Name, volume.Name)
	}
	fmt.Fprintf(s.Out, "Apply the manifest of %s to take up the data.\n", name)
	return nil
}

func checkRebind(ctx context.Context, s *session.Session, volume *corev1.PersistentVolume, others []corev1.PersistentVolume) error {
	claim, err := retention.NewClaim(volume)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(others, func(v corev1.PersistentVolume) bool { return v.Spec.ClaimRef.Name == claim.Name }); i >= 0 {
		return fmt.Errorf("volumes %s and %s were both kept for claim %s: see `kubectl holdfast volumes list`, and name all that you want with --volume", others[i].Name, volume.Name, claim.Name)
	}
	have, err := kube.Find[corev1.PersistentVolumeClaim](ctx, s.Client, claim.Namespace, claim.Name)
	if have != nil && (have.Spec.VolumeName != volume.Name || have.DeletionTimestamp != nil) {
		return fmt.Errorf("claim %s %w", claim.Name, errClaimExists)
	}
	// The patch is tried as a dry run, so that a user who may not patch volumes fails before any PVC is created.
	return errors.Join(err, s.Client.Patch(ctx, volume.DeepCopy(), client.MergeFrom(volume), client.DryRunAll))
}

// bindAgain creates a kept volume's PVC, and waits until the two are bound. It points the volume at the new PVC's UID,
// so that at no moment could another PVC take it.
func bindAgain(ctx context.Context, s *session.Session, volume *corev1.PersistentVolume, timeout time.Duration) error {
	claim, err := retention.NewClaim(volume)
	if err != nil {
		return err
	}
	if render.HoldsOnlyBackups(claim) {
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, retention.AnnotationRebound, "true")
	}
	if err := s.Client.Create(ctx, claim); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, session.PollInterval, timeout, true, func(ctx context.Context) (bool, error) {
		now := &corev1.PersistentVolume{}
		err := errors.Join(s.Client.Get(ctx, client.ObjectKeyFromObject(volume), now), s.Client.Get(ctx, client.ObjectKeyFromObject(claim), claim))
		switch {
		case err != nil || !retention.Kept(now):
			return true, err
		case claim.DeletionTimestamp != nil || claim.Spec.VolumeName != now.Name:
			return true, fmt.Errorf("claim %s was deleted meanwhile", claim.Name)
		case !retention.BoundTo(now, claim):
			err = action.Patch{From: now, To: retention.PointAt(now, claim.UID)}.Do(ctx, s.Client)
		case claim.Status.Phase == corev1.ClaimBound:
			err = action.Patch{From: now, To: retention.Restore(now)}.Do(ctx, s.Client)
		}
		if action.Outdated(err) {
			return false, nil
		}
		return false, err
	})
}

func keepCommand(s *session.Session) *cobra.Command {
	return &cobra.Command{
		Use:   "keep",
		Short: "Keep the volumes of a namespace that is being deleted, and let it go, where the operator cannot",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return retry.RetryOnConflict(retry.DefaultBackoff, func() error { return keepVolumes(cmd.Context(), s) })
		},
	}
}

// keepVolumes retains the PVs of a terminating namespace, and removes the operator's finalizers there. Unlike the
// operator, it retains them whatever the deletion policy.
func keepVolumes(ctx context.Context, s *session.Session) error {
	if ending, err := kube.NamespaceTerminating(ctx, s.Client, s.Namespace); err != nil {
		return err
	} else if !ending {
		return fmt.Errorf("namespace %s is not being deleted", s.Namespace)
	}
	var claims corev1.PersistentVolumeClaimList
	var clusters v1alpha1.EtcdClusterList
	var backups v1alpha1.EtcdBackupList
	var bindings rbacv1.RoleBindingList
	in := client.InNamespace(s.Namespace)
	if err := errors.Join(s.Client.List(ctx, &claims, in, client.HasLabels{v1alpha1.LabelCluster}), s.Client.List(ctx, &clusters, in),
		s.Client.List(ctx, &backups, in), s.Client.List(ctx, &bindings, in)); err != nil {
		return err
	}
	var finalized []client.Object
	for _, claim := range claims.Items {
		if finalized = append(finalized, &claim); claim.Spec.VolumeName == "" {
			continue
		}
		volume, err := kube.Find[corev1.PersistentVolume](ctx, s.Client, "", claim.Spec.VolumeName)
		if retention.BoundTo(volume, &claim) {
			if err = (action.Patch{From: volume, To: retention.Keep(volume, &claim)}).Do(ctx, s.Client); err == nil {
				fmt.Fprintf(s.Out, "Kept volume %s of claim %s.\n", volume.Name, claim.Name)
			}
		}
		if err != nil {
			return err
		}
	}
	for _, c := range clusters.Items {
		finalized = append(finalized, &c)
	}
	for _, b := range backups.Items {
		finalized = append(finalized, &b)
	}
	for _, b := range bindings.Items {
		finalized = append(finalized, &b)
	}
	for _, object := range finalized {
		if released := object.DeepCopyObject().(client.Object); controllerutil.RemoveFinalizer(released, v1alpha1.Finalizer) {
			if err := (action.Patch{From: object, To: released}).Do(ctx, s.Client); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	fmt.Fprintf(s.Out, "Holdfast no longer holds up namespace %s.\n", s.Namespace)
	return nil
}
