package clusters

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/plugin/session"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// finding is what one member's volume holds.
type finding struct {
	member v1alpha1.MemberStatus
	report protocol.Report
}

// RecoverCommand returns `kubectl holdfast recover`.
func RecoverCommand(s *session.Session) *cobra.Command {
	var f changeFlags
	return f.bind(&cobra.Command{
		Use:   "recover NAME",
		Short: "Rebuild a cluster that has lost quorum for good from its most advanced volume",
		Args:  cobra.ExactArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return recoverCluster(cmd.Context(), s, args[0], f) },
	})
}

func recoverCluster(ctx context.Context, s *session.Session, name string, f changeFlags) error {
	c, err := s.Cluster(ctx, name)
	switch {
	case err != nil:
		return err
	case c.DeletionTimestamp != nil:
		return fmt.Errorf("cluster %s is being deleted: run `kubectl holdfast undelete %[1]s` first", name)
	case !meta.IsStatusConditionTrue(c.Status.Conditions, v1alpha1.ConditionQuorumLost):
		return fmt.Errorf("refused: cluster %s has not lost quorum, and a recovery could only lose writes. If members have only just gone, wait until status has QuorumLost, which can take half a minute", name)
	case c.Status.Storage.Mode == v1alpha1.StorageTemporary:
		return fmt.Errorf("refused: the data of %s goes with its pods, and a recovery must stop them", name)
	}
	fmt.Fprintln(s.Out, "Stopping the members to read their volumes...")
	if err := s.Annotate(ctx, c, protocol.AnnotationRecover, protocol.RecoverInspect); err != nil {
		return err
	}
	best, err := choose(ctx, s, c, f)
	if err != nil {
		// Let the members run again, even after Ctrl-C.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		return errors.Join(err, s.Annotate(ctx, c, protocol.AnnotationRecover, ""))
	}
	history := c.Annotations[v1alpha1.AnnotationHistory]
	if err := s.Annotate(ctx, c, protocol.AnnotationRecover, best.member.Name+"/"+best.report.Volume); err != nil {
		return err
	}
	c, err = s.Await(ctx, c, f.timeout, func(c *v1alpha1.EtcdCluster) bool {
		return c.Annotations[protocol.AnnotationRecover] == "" && c.Status.ReadyMembers > 0
	})
	if err != nil {
		return fmt.Errorf("the cluster does not serve yet: see `kubectl holdfast status %s`: %w", name, err)
	}
	if c.Annotations[v1alpha1.AnnotationHistory] == history {
		return errors.New("the cluster found its quorum again, and was not rebuilt")
	}
	fmt.Fprintf(s.Out, "Cluster %s serves again from %s. The other members join it one at a time.\n", name, best.member.Name)
	return nil
}

// choose prints what each member's volume holds, and returns the most advanced once the user has agreed.
func choose(ctx context.Context, s *session.Session, c *v1alpha1.EtcdCluster, f changeFlags) (finding, error) {
	var findings []finding
	c, err := s.Await(ctx, c, f.timeout, func(c *v1alpha1.EtcdCluster) bool {
		findings = inspect(ctx, s, c)
		progress := meta.FindStatusCondition(c.Status.Conditions, v1alpha1.ConditionProgressing)
		stopped := progress != nil && progress.Reason == reason.Recovering
		return c.Annotations[protocol.AnnotationRecover] == "" || stopped && !slices.ContainsFunc(findings, finding.pending)
	})
	switch {
	case ctx.Err() != nil, err != nil && !wait.Interrupted(err):
		return finding{}, cmp.Or(ctx.Err(), err)
	case c.Annotations[protocol.AnnotationRecover] == "":
		return finding{}, fmt.Errorf("the operator refused: see the events of cluster %s", c.Name)
	}
	table := tabwriter.NewWriter(s.Out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MEMBER\tVOLUME\tTERM\tINDEX\tCOMMITTED")
	for _, found := range findings {
		if log := found.report.Log; log != nil {
			fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%d\n", found.member.Name, found.report.State, log.Term, log.Index, log.Commit)
		} else {
			fmt.Fprintf(table, "%s\t%s\t-\t-\t-\n", found.member.Name, cmp.Or(string(found.report.State), "not read: "+found.member.Reason))
		}
	}
	if err := table.Flush(); err != nil {
		return finding{}, err
	}
	usable := slices.DeleteFunc(slices.Clone(findings), func(f finding) bool { return f.report.Log == nil })
	if len(usable) == 0 {
		return finding{}, errors.New("no volume that could be read holds the cluster's data, so there is nothing to rebuild from")
	}
	best := slices.MaxFunc(usable, func(a, b finding) int {
		x, y := a.report.Log, b.report.Log
		return cmp.Or(cmp.Compare(x.Term, y.Term), cmp.Compare(x.Index, y.Index), cmp.Compare(x.Commit, y.Commit))
	})
	fmt.Fprintf(s.Out, "The cluster will be rebuilt from %s. Any write that the others acknowledged after index %d could be lost.\n", best.member.Name, best.report.Log.Commit)
	fmt.Fprintln(s.Out, "A copy of each volume's data is kept in its folder set-aside/. The revision rises by a billion, and watchers must list again.")
	if f.yes {
		return best, nil
	}
	return best, s.Confirm(ctx, c.Name)
}

func inspect(ctx context.Context, s *session.Session, c *v1alpha1.EtcdCluster) []finding {
	var findings []finding
	for _, m := range c.Status.Members {
		found := finding{member: m}
		if body, err := s.Probe(ctx, c.Namespace, m.Name, protocol.ReportPath); err == nil {
			if json.Unmarshal(body, &found.report) != nil || found.report.Member != m.Name {
				found.report = protocol.Report{}
			}
		}
		findings = append(findings, found)
	}
	return findings
}

// pending says whether it is worth waiting for more from a member.
func (f finding) pending() bool {
	switch f.report.State {
	case "":
		return !slices.Contains([]string{reason.NodeAway, reason.NodeGone, reason.Unschedulable, reason.ClaimLost}, f.member.Reason)
	case protocol.Data:
		return f.report.Log == nil
	}
	return f.report.State == protocol.Busy || f.report.State == protocol.Locked
}
