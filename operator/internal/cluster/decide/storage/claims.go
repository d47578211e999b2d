package storage

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/job"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/retention"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

// contentsInterval is how often the etcd revision in a PVC's annotation is updated while the cluster is being written
// to.
const contentsInterval = time.Hour

// DeleteUnusedClaims deletes the PVCs that no member uses, where a policy says so or nothing was ever stored in them.
func DeleteUnusedClaims(v *view.View) (r step.Result) {
	if !v.SetIsCurrent() {
		return r
	}
	allServe := v.State.Size > 0 && v.OthersSteady(nil) && !v.Members[:v.Target()].Any(func(m *view.Member) bool { return !m.Serving })
	for _, m := range v.Members {
		if m.Claim == nil {
			continue
		}
		// A PVC that bound while a new cluster's spec was being corrected is deleted once its volume is known to be
		// blank.
		if m.HasOldClaim() && !v.Founded() && m.MountsOwnClaim() && m.Report.State == protocol.Blank {
			r.Do(action.Delete{Object: m.Claim}, action.Delete{Object: m.Pod, AnyVersion: true})
			continue
		}
		if m.ClaimTerminating() {
			continue
		}
		departed := m.Ordinal >= v.Replicas() && m.Pod == nil
		leftBehind := m.HasOldClaim() && v.MayReplace() && (departed || m.Serving && !m.MountsOwnClaim())
		if m.HasOldClaim() && v.NeverHadData() || allServe && (leftBehind || departed && v.Policies().WhenScaled == v1alpha1.ScaleDelete) {
			r.Announce(step.Notef("ClaimDeleted", "Deleted claim %s, which no member uses", m.Claim.Name), action.Delete{Object: m.Claim})
		}
	}
	return r
}

// DescribeClaims annotates each PVC with the cluster token, member ID and etcd revision of the data that its volume
// holds. It updates the revision only now and then, so that a busy cluster causes few writes.
func DescribeClaims(v *view.View) step.Result { return describeClaims(v, contentsInterval) }

// DescribeClaimsNow is DescribeClaims with the latest revision, for members that are about to be stopped.
func DescribeClaimsNow(v *view.View) step.Result { return describeClaims(v, 0) }

func describeClaims(v *view.View, interval time.Duration) (r step.Result) {
	if !v.HasMemberList() || v.Migration.Active() {
		return r
	}
	for _, m := range v.Members {
		if m.Claim == nil || observed.Unbound(m.Claim) || m.ClaimTerminating() {
			continue
		}
		have, knownFormat := retention.ContentsOf(m.Claim)
		want := have
		if s := m.Probe.Status; m.Serving && s != nil && m.MountsOwnClaim() {
			want.History, want.MemberID, want.Removed = v.State.Plan.Token, observed.FormatID(s.ID), false
			if want != have || s.Revision != have.Revision && v.Now.Sub(have.Time).Abs() >= interval {
				want.Revision, want.Time = s.Revision, v.Now.UTC().Truncate(time.Second)
			}
		} else if m.Peer == nil && m.Ordinal >= v.Target() && v.State.Size > 0 {
			want.Removed = true
		}
		if knownFormat && want != have && !changes(v.Earlier.Chains, m.Claim) {
			next := m.Claim.DeepCopy()
			want.Annotate(&next.ObjectMeta)
			r.Do(action.Patch{From: m.Claim, To: next})
		}
	}
	return r
}

// changes says whether any of the chains patches or deletes the PVC, after which a second write would be refused as
// stale.
func changes(chains []action.Chain, claim *corev1.PersistentVolumeClaim) bool {
	return slices.ContainsFunc(chains, func(chain action.Chain) bool {
		return slices.ContainsFunc(chain.Actions, func(a action.Action) bool {
			patch, _ := a.(action.Patch)
			deletion, _ := a.(action.Delete)
			return patch.From == claim || deletion.Object == claim
		})
	})
}

// OpenSharedClaim makes a user's new, empty PVC writable for the members. Their pods have no fsGroup on such a PVC,
// since that would change the owner of every file. Instead a Job with an fsGroup mounts it, once another Job has found
// that it holds no file.
func OpenSharedClaim(v *view.View) (r step.Result) {
	claim := v.State.Applied.Storage.UsersClaim()
	if m := v.Members.First(func(m *view.Member) bool { return m.Report.State == protocol.Denied }); m != nil && claim != "" {
		r.Jobs.Statuses = v.Jobs
		r.Jobs.AddWritable(v.JobSpec(job.Check, claim, m.Name+"/check"))
	}
	return r
}
