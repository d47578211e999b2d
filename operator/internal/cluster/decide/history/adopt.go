package history

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/backups"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/health"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/pods"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/tls"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// adopt takes over the etcd data that is already on the members' volumes, if it is clear which cluster token's data to
// use.
func adopt(v *view.View, members view.Members, r *step.Result) {
	s, found := v.State, holders(members)
	tokens, named := found.tokens(), v.Cluster.Annotations[v1alpha1.AnnotationHistory]
	switch expected := v.ExpectedHistory(); {
	case dataStopsRestore(v, found, r):
	case v.HasMemberList() && runningOn(v.Source) != "":
		// etcd serves already, since the plan was lost, or the pods were given that of an earlier cluster of this name.
		// Its clients are writing to that data, whatever other volumes hold or the annotation names.
		s.Plan.Token, s.Plan.RestoreID = runningOn(v.Source), v.Source.Probe.Usage.RestoreID
	case named != "" && anyHolds(v, named), expected != "" && v.Members.Any(func(m *view.Member) bool { return mayRunOn(m, expected) }):
		s.Plan.Token = named
	case expected != "":
	case len(tokens) > 1:
		r.Blocked.Offer(reason.SeveralHistories, "The volumes hold different histories: %s. Set the annotation %s to the one to keep%s", found, v1alpha1.AnnotationHistory, newerBackup(v, found))
	case len(tokens) == 1 && (v.HasMemberList() || !awaitReports(v, members, tokens[0], found[tokens[0]], r)):
		s.Plan.Token = tokens[0]
	}
	s.Adopting = s.Plan.Token != "" && !v.HasMemberList()
	if s.Plan.Token != "" || v.Cluster.Spec.Restore == nil {
		s.Restore = nil
	}
}

// awaitReports holds back the adoption of the only history that has been reported, and says whether it did. A member that
// has not reported may hold the data of a later restore or recovery, so even a majority waits for it until the progress
// deadline, and says so in status. What holds that member up makes no difference, since a failed mount or a full node
// may pass within seconds.
func awaitReports(v *view.View, members view.Members, token string, holding view.Members, r *step.Result) bool {
	silent := members.Where(func(m *view.Member) bool { return !m.Report.State.Known() })
	if len(silent) == 0 || len(holding) < view.Majority(len(members)) {
		return len(silent) > 0
	}
	// The wait counts from the holders' start, since the EtcdCluster may have existed long before any pod could run.
	since := v.Cluster.CreationTimestamp.Time
	for _, m := range holding {
		if running := m.Container().State.Running; running != nil && running.StartedAt.After(since) {
			since = running.StartedAt.Time
		}
	}
	awaited := silent.Where(func(m *view.Member) bool { return runningOn(m) != token })
	if len(awaited) == 0 || v.Now.Sub(since) >= v.ProgressDeadline() {
		return false
	}
	r.Progress.Offer(reason.Adopting, "Waiting up to %s for %s, whose data may hold a later history than that of %s. To go on at once, set the annotation %s to %s%s",
		v.ProgressDeadline(), awaited, holding, v1alpha1.AnnotationHistory, token, health.Obstacle(awaited))
	return true
}

func anyHolds(v *view.View, token string) bool {
	return v.Members.Any(func(m *view.Member) bool { return m.Report.State == protocol.Data && m.Report.Token == token })
}

// runningOn returns the cluster token of the data on which a member's etcd runs, or "" if its agent has not said.
func runningOn(m *view.Member) string {
	if m.Probe.Usage == nil {
		return ""
	}
	return m.Probe.Usage.Token
}

func mayRunOn(m *view.Member, token string) bool {
	return m.Probe.Running && cmp.Or(runningOn(m), token) == token
}

// followCorrection lets the user pick different data to adopt by editing the history annotation, until etcd has served
// from the data that was picked first.
func followCorrection(v *view.View, r *step.Result) {
	s, named := v.State, v.Cluster.Annotations[v1alpha1.AnnotationHistory]
	if named == "" || named == s.Plan.Token || !s.Adopting || !v.NeverServed() || !anyHolds(v, named) {
		return
	}
	s.Plan.Token, s.Plan.RestoreID, s.Plan.Assignments, s.Adopted = named, "", map[string]protocol.Assignment{}, nil
	for _, m := range v.Members {
		if m.Present() && m.Probe.Running {
			pods.Restart(m, r)
		}
	}
}

// dataStopsRestore blocks a restore if the volumes hold data that did not come from that restore, and says whether it did.
func dataStopsRestore(v *view.View, found histories, r *step.Result) bool {
	all := slices.Concat(slices.Collect(maps.Values(found))...)
	if !v.AsksForRestore() || !all.Any(func(m *view.Member) bool { return m.Report.RestoreID != v.RestoreID() }) {
		return false
	}
	giveUp := "move that data away"
	if v.OnClaims() {
		giveUp = "delete the claims of those members with --wait=false, and then their pods"
	}
	r.Blocked.Offer(reason.DataExists, "No member starts, since the volumes hold data that did not come from spec.restore: %s. To keep that data, remove spec.restore. To give it up and restore, %s", found, giveUp)
	return true
}

// newerBackup returns a sentence that names the newest backup, if that is newer than every volume, and else "".
func newerBackup(v *view.View, found histories) string {
	b := backups.Newest(v)
	if b == nil {
		return ""
	}
	for _, members := range found {
		if !mostAdvanced(members).LastWrite.Before(b.Status.Time.Time) {
			return ""
		}
	}
	return fmt.Sprintf(". EtcdBackup %s, of revision %d, is newer than them all, and can be restored under another name", b.Name, b.Status.Revision)
}

// AssignVolumes only lets the volumes that hold the cluster's data run etcd, without the bootstrapping that Establish
// also does. It is for a cluster that is being deleted.
func AssignVolumes(v *view.View) (r step.Result) {
	v = v.Edit(&r)
	assignVolumes(v, v.Members[:v.Replicas()], &r)
	return r
}

// assignVolumes lets etcd start on the volumes that hold this cluster's data. If etcd's member list is unknown, any of
// them may start, since raft itself rejects a removed member. The pod must use the same URL scheme as the data, and an
// etcd version that can read it.
func assignVolumes(v *view.View, members view.Members, r *step.Result) {
	s := v.State
	if !s.Adopting {
		s.Adopted = nil
	}
	ours := members.Where(func(m *view.Member) bool { return m.Report.State == protocol.Data && m.Report.Token == s.Plan.Token })
	if best := mostAdvanced(ours); s.Adopting && best.Index > 0 && (s.Adopted == nil || best.Index > s.Adopted.Index) {
		s.Adopted = &best
	}
	fits := podsFitAdoptedData(v, r)
	for _, m := range ours {
		s.Plan.RestoreID = m.Report.RestoreID
		assigned := m.Assignment()
		if m.Assigned() && assigned.Volume == "" || !m.Assigned() && s.Adopting && !v.HasMemberList() && fits && !m.Outdated() {
			assigned.Volume = m.Report.Volume
			s.Plan.Assignments[m.Name] = assigned
		}
	}
	if s.Adopting {
		r.Progress.Offer(reason.Adopting, "Taking up the data of an earlier cluster of this name, which needs a majority of its members. If it had more members than %d, raise size%s", len(members), health.Obstacle(members))
	}
}

// podsFitAdoptedData reports whether the pods' etcd version can open the adopted data, and the pods use the same URL
// scheme (http or https) as the peer URLs in that data.
func podsFitAdoptedData(v *view.View, r *step.Result) bool {
	data, process := v.State.Adopted, v.State.Applied.Process
	if data == nil {
		return true
	}
	have, haveErr := version.ParseGeneric(data.Version)
	want, wantErr := version.ParseGeneric(process.Version)
	if haveErr == nil && wantErr == nil && (want.Minor() < have.Minor() || want.Minor() > have.Minor()+1) {
		r.Blocked.Offer(reason.VersionRefused, "The volumes hold data of etcd 3.%d, which %s must not open, so no member starts: set version to a 3.%[1]d release", have.Minor(), process.Version)
		return false
	}
	return tls.AdoptedScheme(v) == "" || data.Scheme == process.Scheme()
}
