package decide

import (
	"fmt"
	"slices"

	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

// etcd raises the alarm CORRUPT when two members' data differ, and then takes no writes. The member that the alarm names
// may be a sound one that differs from its leader, so the operator compares the members itself.

func (d *decider) corrupt() bool { return d.known() && d.via.probe.Status.Corrupt }

func (m *member) hash() string {
	if m.probe.Status == nil {
		return ""
	}
	return m.probe.Status.Hash
}

// compareData sorts etcd's members by their data. sound is a majority that agrees, or else empty.
func (d *decider) compareData() (sound, differing, silent []*member) {
	all := d.where(func(m *member) bool { return m.peer != nil })
	for _, m := range all {
		alike := d.where(func(other *member) bool { return other.peer != nil && other.hash() == m.hash() })
		switch {
		case m.hash() == "":
			silent = append(silent, m)
		case len(alike) >= majority(len(all)):
			sound = append(sound, m)
		default:
			differing = append(differing, m)
		}
	}
	return sound, differing, silent
}

// clearCorruptAlarm waits until all the members that are left hold the same data.
func (d *decider) clearCorruptAlarm() {
	if !d.corrupt() {
		return
	}
	next := "The members agree now, and the alarm will be cleared"
	switch sound, differing, silent := d.compareData(); {
	case len(differing) > 0 && len(sound) > 0:
		next = fmt.Sprintf("The data of %s differs from that of the majority, %s: run `kubectl holdfast replace %s`", list(differing), list(sound), differing[0].name)
	case len(silent) > 0:
		next = fmt.Sprintf("The data of %s has yet to be compared with the others'%s", list(silent), d.obstacle(d.where(func(m *member) bool { return m.peer != nil && !m.probe.Healthy })))
	case len(differing) > 0:
		next = fmt.Sprintf("No majority of %s agrees: compare them with `kubectl holdfast etcdctl --member`, and run `kubectl holdfast replace` for each whose data you do not want", list(differing))
	default:
		d.announce(notef("AlarmCleared", "Cleared the CORRUPT alarm, since the members hold the same data"), action.Disarm{Via: action.Via(d.via.name), Corrupt: true})
	}
	d.trouble.offer(reasonCorrupt, "etcd refuses writes (CORRUPT). %s", next)
}

// outvotesCorruption says whether a member belongs to a majority that agrees while another member does not.
func (d *decider) outvotesCorruption(m *member) bool {
	sound, differing, _ := d.compareData()
	return len(differing) > 0 && slices.Contains(sound, m)
}

// awaitsComparison is true while a member that runs has not given its hash, so that the majority is not known.
func (d *decider) awaitsComparison() bool {
	_, _, silent := d.compareData()
	return d.corrupt() && slices.ContainsFunc(silent, func(m *member) bool { return m.probe.Running })
}
