package decide

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
)

// holders gives, for each history, the pods that report its data. The claims of members that were removed count only
// where there is no other data.
func holders(pods []*member) map[string][]*member {
	live, removed := map[string][]*member{}, map[string][]*member{}
	for _, m := range pods {
		switch token := m.report.Token; {
		case m.report.State != protocol.Data:
		case m.wasRemoved():
			removed[token] = append(removed[token], m)
		default:
			live[token] = append(live[token], m)
		}
	}
	if len(live) == 0 {
		return removed
	}
	return live
}

// chooseToken takes up the history that the volumes hold, if it is clear which.
func (d *decider) chooseToken(pods []*member) {
	histories, named := holders(pods), d.Cluster.Annotations[v1alpha1.AnnotationHistory]
	tokens := slices.Sorted(maps.Keys(histories))
	answered := !slices.ContainsFunc(pods, func(m *member) bool { return !m.report.State.Known() })
	// A volume that is only slow to answer may hold a later history than the majority's.
	awaited := slices.ContainsFunc(pods, func(m *member) bool { return !m.report.State.Known() && slices.Contains(routine, d.explain(m).reason) }) &&
		d.Now.Sub(d.Cluster.CreationTimestamp.Time) < restartPatiences*d.StallTimeout
	switch expected := d.expectedHistory(); {
	case d.dataStopsRestore(histories):
	case named != "" && d.holdsHistory(named), expected != "" && d.any(func(m *member) bool { return m.probe.Running }):
		d.plan.Token = named
	case expected != "":
	case len(tokens) > 1:
		d.held.offer(reasonSeveralHistories, "The volumes hold different histories: %s. Set the annotation %s to the one to keep%s",
			describeHistories(histories), v1alpha1.AnnotationHistory, d.newerBackup(histories))
	case len(tokens) == 1 && (answered || !awaited && len(histories[tokens[0]]) >= majority(len(pods)) || d.known()):
		d.plan.Token = tokens[0]
	}
	d.record.Adopting = d.plan.Token != "" && !d.known()
	if d.plan.Token != "" || d.Cluster.Spec.Restore == nil {
		d.record.Restore = nil
	}
}

func (d *decider) holdsHistory(token string) bool {
	return d.any(func(m *member) bool { return m.report.State == protocol.Data && m.report.Token == token })
}

// followCorrection lets the user name another history, for as long as the chosen one has not served.
func (d *decider) followCorrection() {
	named := d.Cluster.Annotations[v1alpha1.AnnotationHistory]
	if named == "" || named == d.plan.Token || !d.record.Adopting || !d.neverServed() || !d.holdsHistory(named) {
		return
	}
	d.plan.Token, d.plan.RestoreID, d.plan.Assignments, d.record.Adopted = named, "", map[string]protocol.Assignment{}, nil
	for _, m := range d.where(func(m *member) bool { return m.present() && m.probe.Running }) {
		d.restart(m)
	}
}

// dataStopsRestore keeps data from being taken for the result of a restore that it did not come from.
func (d *decider) dataStopsRestore(histories map[string][]*member) bool {
	others := slices.ContainsFunc(slices.Concat(slices.Collect(maps.Values(histories))...), func(m *member) bool { return m.report.RestoreID != d.restoreOrigin() })
	if !d.asksForRestore() || !others {
		return false
	}
	clear := "move that data away"
	if d.record.Applied.Storage.Mode() == v1alpha1.StorageClaims {
		clear = "delete the claims of those members with --wait=false, and then their pods"
	}
	d.held.offer(reasonDataExists, "No member starts, since the volumes hold data that did not come from spec.restore: %s. To keep that data, remove spec.restore. To give it up and restore, %s",
		describeHistories(histories), clear)
	return true
}

// newest is the summary of the most advanced of the volumes of one history, or the zero value.
func newest(members []*member) (s protocol.Summary) {
	for _, m := range members {
		if other := m.report.Summary; other != nil && other.Index > s.Index {
			s = *other
		}
	}
	return s
}

func describeHistories(histories map[string][]*member) string {
	var lines []string
	for _, token := range slices.Sorted(maps.Keys(histories)) {
		line := fmt.Sprintf("%s on %s", token, list(histories[token]))
		if s := newest(histories[token]); s.Index > 0 {
			line += fmt.Sprintf(" (revision %d, last written %s)", s.Revision, s.LastWrite.Format(time.RFC3339))
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

// newerBackup ends a message with the newest backup, if that is newer than every volume.
func (d *decider) newerBackup(histories map[string][]*member) string {
	finished := d.finishedBackups()
	i := slices.IndexFunc(finished, complete)
	if i < 0 || finished[i].Status.Time == nil {
		return ""
	}
	b := finished[i]
	for _, members := range histories {
		if !newest(members).LastWrite.Before(b.Status.Time.Time) {
			return ""
		}
	}
	return fmt.Sprintf(". EtcdBackup %s, of revision %d, is newer than them all, and can be restored under another name", b.Name, b.Status.Revision)
}

// seatData lets the volumes of the cluster's history run. Without a member list any of them may, since raft itself
// turns away one that was removed, but only in a pod that speaks the data's scheme and can read its format.
func (d *decider) seatData(pods []*member) {
	if !d.record.Adopting {
		d.record.Adopted = nil
	}
	ours := slices.DeleteFunc(slices.Clone(pods), func(m *member) bool { return m.report.State != protocol.Data || m.report.Token != d.plan.Token })
	if s := newest(ours); d.record.Adopting && s.Index > 0 && (d.record.Adopted == nil || s.Index > d.record.Adopted.Index) {
		d.record.Adopted = &s
	}
	fits := d.fitsAdoptedData()
	for _, m := range ours {
		d.plan.RestoreID = m.report.RestoreID
		seat, seated := d.plan.Assignments[m.name]
		if seated && seat.Volume == "" || !seated && d.record.Adopting && !d.known() && fits && !d.outdated(m) {
			seat.Volume = m.report.Volume
			d.plan.Assignments[m.name] = seat
		}
	}
	if d.record.Adopting {
		d.working.offer(reasonAdopting, "Taking up the data of an earlier cluster of this name, which needs a majority of its members. If it had more members than %d, raise size%s", len(pods), d.obstacle(pods))
	}
}

func (d *decider) fitsAdoptedData() bool {
	data, process := d.record.Adopted, d.record.Applied.Process
	if data == nil {
		return true
	}
	have, haveErr := version.ParseGeneric(data.Version)
	want, wantErr := version.ParseGeneric(process.Version)
	if haveErr == nil && wantErr == nil && (want.Minor() < have.Minor() || want.Minor() > have.Minor()+1) {
		d.held.offer(reasonVersionRefused, "The volumes hold data of etcd 3.%d, which %s must not open, so no member starts: set version to a 3.%[1]d release", have.Minor(), process.Version)
		return false
	}
	return d.adoptedScheme() == "" || data.Scheme == process.Scheme()
}
