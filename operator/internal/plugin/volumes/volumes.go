// Package volumes is the part of the kubectl plugin that lists the clusters' volumes, and keeps and rebinds them.
package volumes

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/retention"
	"github.com/holdfast-etcd/holdfast/operator/internal/plugin/session"
)

// volumeView is one row of `volumes list`: a volume that is bound to a cluster's PVC, or was retained when its PVC was
// deleted.
type volumeView struct {
	volume, namespace, cluster, claim, state string
	backups                                  bool
	retention.Contents
}

// Command returns `kubectl holdfast volumes`.
func Command(s *session.Session) *cobra.Command {
	var everywhere bool
	list := &cobra.Command{
		Use:   "list [NAME]",
		Short: "Show what the clusters' volumes hold, and which were kept when a namespace was deleted",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			namespace := s.Namespace
			if everywhere {
				namespace = ""
			}
			return listVolumes(cmd.Context(), s, namespace, strings.Join(args, ""))
		},
	}
	list.Flags().BoolVarP(&everywhere, "all-namespaces", "A", false, "show the volumes of every namespace, past and present")
	cmd := &cobra.Command{Use: "volumes", Short: "List the volumes of clusters, and give kept ones claims again", Args: cobra.NoArgs}
	cmd.AddCommand(list, rebindCommand(s), keepCommand(s))
	return cmd
}

func listVolumes(ctx context.Context, s *session.Session, namespace, cluster string) error {
	views, err := volumeViews(ctx, s, namespace)
	if err != nil {
		return err
	}
	views = slices.DeleteFunc(views, func(v volumeView) bool { return cluster != "" && v.cluster != cluster })
	if len(views) == 0 {
		fmt.Fprintf(s.Out, "No volumes of %s in %s.\n", cmp.Or(cluster, "a cluster"), cmp.Or(namespace, "any namespace"))
		return nil
	}
	table := tabwriter.NewWriter(s.Out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAMESPACE\tCLUSTER\tVOLUME\tCLAIM\tSTATE\tHISTORY\tMEMBER\tREVISION\tLAST WRITE\tDATA")
	for _, v := range views {
		revision, written := "-", "-"
		if v.Revision > 0 {
			revision, written = strconv.FormatInt(v.Revision, 10), v.Time.Format(time.RFC3339)
		}
		fmt.Fprintln(table, strings.Join([]string{v.namespace, v.cluster, v.volume, v.claim, v.state, session.Dash(v.History), session.Dash(v.MemberID), revision, written, v.judge(views)}, "\t"))
	}
	fmt.Fprintln(table, "REVISION and LAST WRITE are as the operator last noted them, at least hourly while it ran. A volume may hold later writes.")
	return table.Flush()
}

// raised is how far one volume's revision must be ahead of another's to show that a recovery or a restore came between
// them. It is half of what those add to the revision. A newly bootstrapped cluster starts at revision 1.
const raised = 500_000_000

// judge says, for the DATA column, whether a volume's data is current, by comparing it with the cluster's other
// volumes.
func (v volumeView) judge(all []volumeView) string {
	superseded := slices.ContainsFunc(all, func(o volumeView) bool {
		return o.namespace == v.namespace && o.cluster == v.cluster && !o.Removed && o.History != v.History && !o.Time.Before(v.Time) && o.Revision-v.Revision > raised
	})
	other := slices.ContainsFunc(all, func(o volumeView) bool {
		return o.namespace == v.namespace && o.cluster == v.cluster && o.History != "" && o.History != v.History && o.Time.After(v.Time)
	})
	switch {
	case v.backups:
		return "backups"
	case v.Removed:
		return "stale: its member was removed"
	case v.History == "":
		return "unknown"
	case superseded:
		return "stale: a recovery or a restore came later"
	case other:
		return "an earlier cluster's, which no later volume continues"
	}
	return "current"
}

func volumeViews(ctx context.Context, s *session.Session, namespace string) ([]volumeView, error) {
	var claims corev1.PersistentVolumeClaimList
	if err := s.Client.List(ctx, &claims, client.InNamespace(namespace), client.HasLabels{v1alpha1.LabelCluster}); err != nil {
		return nil, err
	}
	kept, err := keptVolumes(ctx, s, namespace)
	if apierrors.IsForbidden(err) {
		fmt.Fprintln(s.ErrOut, "Kept volumes are left out, since you may not list PersistentVolumes.")
	} else if err != nil {
		return nil, err
	}
	var views []volumeView
	add := func(described client.Object, volume, namespace, claim, state string) {
		v := volumeView{volume: volume, namespace: namespace, cluster: render.ClusterOf(described), claim: claim, state: state}
		v.Contents, _ = retention.ContentsOf(described)
		v.backups = render.Names{Name: v.cluster}.OwnsBackups(described)
		if volume != "" && !slices.ContainsFunc(views, func(other volumeView) bool { return other.volume == volume }) {
			views = append(views, v)
		}
	}
	for _, volume := range kept {
		add(&volume, volume.Name, volume.Spec.ClaimRef.Namespace, volume.Spec.ClaimRef.Name, "Kept")
	}
	for _, claim := range claims.Items {
		state := string(claim.Status.Phase)
		if claim.DeletionTimestamp != nil {
			state = "Terminating"
		}
		add(&claim, claim.Spec.VolumeName, claim.Namespace, claim.Name, state)
	}
	slices.SortFunc(views, func(a, b volumeView) int {
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.cluster, b.cluster), cmp.Compare(a.claim, b.claim), a.Time.Compare(b.Time))
	})
	return views, nil
}

// keptVolumes lists the PVs that the operator has retained for a namespace, or for all namespaces if that is empty.
func keptVolumes(ctx context.Context, s *session.Session, namespace string) ([]corev1.PersistentVolume, error) {
	var volumes corev1.PersistentVolumeList
	err := s.Client.List(ctx, &volumes, client.HasLabels{retention.LabelNamespace})
	return slices.DeleteFunc(volumes.Items, func(v corev1.PersistentVolume) bool {
		return !retention.Kept(&v) || v.DeletionTimestamp != nil || namespace != "" && v.Spec.ClaimRef.Namespace != namespace
	}), err
}
