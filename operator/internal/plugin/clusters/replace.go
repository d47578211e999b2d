package clusters

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/plugin/session"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

type changeFlags struct {
	yes     bool
	timeout time.Duration
}

func (f *changeFlags) bind(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&f.yes, "yes", false, "do not ask for confirmation")
	cmd.Flags().DurationVar(&f.timeout, "timeout", 2*time.Minute, "how long to wait for each stage")
	return cmd
}

// ReplaceCommand returns `kubectl holdfast replace`.
func ReplaceCommand(s *session.Session) *cobra.Command {
	var f changeFlags
	return f.bind(&cobra.Command{
		Use:   "replace POD",
		Short: "Give up a member's pod and volume, as when its node is gone for good",
		Args:  cobra.ExactArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return replace(cmd.Context(), s, args[0], f) },
	})
}

func replace(ctx context.Context, s *session.Session, pod string, f changeFlags) error {
	cut := strings.LastIndex(pod, "-")
	if cut < 1 {
		return fmt.Errorf("%q is not the name of a member's pod, like demo-2", pod)
	}
	c, err := s.Cluster(ctx, pod[:cut])
	if err != nil {
		return err
	}
	m, err := replaceable(c, pod)
	if err != nil {
		return err
	}
	// The request names the PVC or the pod by UID, so that it can never apply to a later one of the same name.
	var doomed client.Object = &corev1.Pod{}
	key, loss := client.ObjectKey{Namespace: c.Namespace, Name: pod}, "Its directory is set aside if the pod comes back to it."
	if m.Claim != nil {
		doomed, key.Name, loss = &corev1.PersistentVolumeClaim{}, m.Claim.Name, "Claim "+m.Claim.Name+" is then deleted, and its volume follows its reclaim policy."
	}
	if err := s.Client.Get(ctx, key, doomed); err != nil {
		return err
	}
	fmt.Fprintf(s.Out, "Member %s will be removed from %s, and its pod forced out. %s\nA new member takes its place, and copies the data from the others.\n", pod, c.Name, loss)
	if !f.yes {
		if err := s.Confirm(ctx, pod); err != nil {
			return err
		}
	}
	uid := doomed.GetUID()
	if err := s.Annotate(ctx, c, protocol.AnnotationReplace, pod+"/"+string(uid)); err != nil {
		return err
	}
	if _, err := s.Await(ctx, c, f.timeout, func(c *v1alpha1.EtcdCluster) bool { return c.Annotations[protocol.AnnotationReplace] == "" }); err != nil {
		return fmt.Errorf("the request stands, and the operator has not finished it: see `kubectl holdfast status %s`: %w", c.Name, err)
	}
	if err := s.Client.Get(ctx, key, doomed); err == nil && doomed.GetUID() == uid {
		return fmt.Errorf("the operator refused, to keep quorum and the majority's data: see `kubectl events --for etcdcluster/%s`", c.Name)
	} else if client.IgnoreNotFound(err) != nil {
		return err
	}
	fmt.Fprintf(s.Out, "Member %s is out. Follow its successor with `kubectl holdfast status %s`.\n", pod, c.Name)
	return nil
}

// replaceable returns a member's status, and an error if it cannot safely be replaced now. The operator makes the same
// check again, on fresher facts.
func replaceable(c *v1alpha1.EtcdCluster, pod string) (v1alpha1.MemberStatus, error) {
	members := c.Status.Members
	i := slices.IndexFunc(members, func(m v1alpha1.MemberStatus) bool { return m.Name == pod })
	if i < 0 {
		return v1alpha1.MemberStatus{}, fmt.Errorf("cluster %s has no member %s", c.Name, pod)
	}
	// Under the alarm CORRUPT no member is ready, and those that run still vote.
	votes := func(m v1alpha1.MemberStatus) bool { return m.Ready || m.Reason == reason.Corrupt }
	var voters, serving int
	for _, m := range members {
		if m.Name != pod && m.ID != "" && !m.Learner {
			voters++
		}
		if m.Name != pod && votes(m) {
			serving++
		}
	}
	joining := slices.IndexFunc(members, func(m v1alpha1.MemberStatus) bool { return m.ID == "" || m.Learner })
	// Removing a voter needs a quorum of the current membership, which still includes that voter.
	now := serving > (voters+1)/2 || votes(members[i]) || members[i].ID == "" || members[i].Learner
	switch pending := c.Annotations[protocol.AnnotationReplace]; {
	case c.DeletionTimestamp != nil && !meta.IsStatusConditionTrue(c.Status.Conditions, v1alpha1.ConditionDeletionBlocked):
		return members[i], fmt.Errorf("cluster %s is being deleted", c.Name)
	case pending != "" && !strings.HasPrefix(pending, pod+"/"):
		return members[i], fmt.Errorf("another replacement (%s) is under way", pending)
	case members[i].Ready && joining >= 0:
		return members[i], fmt.Errorf("refused: %s serves, and %s has yet to vote. Wait until the cluster is ready", pod, members[joining].Name)
	case voters == 0 && members[i].Ready:
		return members[i], fmt.Errorf("refused: %s is the only member, so its data would be lost. Raise size, and wait until the cluster is ready", pod)
	case !now || serving <= voters/2:
		return members[i], fmt.Errorf("refused: %d of the %d other voters serve, so quorum would be lost. Bring members back, or see `kubectl holdfast recover`", serving, voters)
	}
	return members[i], nil
}
