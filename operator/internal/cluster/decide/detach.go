package decide

import (
	"regexp"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
)

// A StatefulSet brings a pod back faster than its volume detaches, and cannot leave out one in the middle. So for as
// long as a volume must stay detached, the set is deleted and its other pods run on without it.

// wantsDetached matches what resizers and drivers say of a volume that they can only grow offline. No field says it.
var wantsDetached = regexp.MustCompile(`(?i)offline|in.use|attached|detach|published`)

func (d *decider) detaching() bool { return d.record.Detach != nil && !d.record.Detach.Ended }

func (d *decider) needsDetach(m *member, since time.Time) bool {
	said := wantsDetached.MatchString(resizeError(m.claim)) || wantsDetached.MatchString(d.Warnings[m.claim.UID])
	if awaitsNode(m.claim) {
		// Some file systems grow only when they are mounted anew.
		return d.Now.Sub(since) > d.StallTimeout
	}
	return said
}

// detach stops a member, once for each step of a claim towards a size. It is false if that has been tried.
func (d *decider) detach(m *member, want resource.Quantity) bool {
	if last := d.record.Detach; last != nil {
		return !last.Ended || d.Now.Sub(last.Since) < d.StallTimeout
	}
	if !m.present() || d.wantedSize() == 0 {
		return true
	}
	d.working = notef(reasonResizing, "Claim %s grows only while it is detached, so %s is to be stopped%s", m.claim.Name, m.name, d.obstacle(d.where(d.votes)))
	if !d.otherPodMissing(m) && d.mayStop(m) {
		d.record.Detach = &render.Detach{Ordinal: m.ordinal, Bytes: want.Value(), From: new(capacity(m.claim)).Value(), Since: d.Now.UTC()}
	}
	return true
}

// endDetach lets the pod come back when its volume has grown, time is up, or another pod needs the StatefulSet.
func (d *decider) endDetach(next *member, want resource.Quantity) {
	last := d.record.Detach
	switch {
	case last == nil:
	case next == nil || d.wantedSize() == 0 || next.ordinal != last.Ordinal || want.Value() != last.Bytes:
		d.record.Detach = nil
	case last.Ended && new(capacity(next.claim)).Value() != last.From:
		// The attempt finished an earlier, smaller request. The rest of the way takes another.
		d.record.Detach = nil
	case last.Ended:
	case d.otherPodMissing(next) || next.present() && !next.idle() && !d.othersSteady(next):
		d.record.Detach = nil
	case next.pod == nil && awaitsNode(next.claim), d.Now.Sub(last.Since) > slowResizer*d.StallTimeout:
		last.Ended, last.Since = true, d.Now.UTC()
	case !resizerAnswered(next.claim) && d.Now.Sub(last.Since) > 3*d.StallTimeout:
		// A resizer's own back-off can be five minutes.
		last.Ended, last.Since = true, d.Now.UTC()
	}
}

func (d *decider) otherPodMissing(m *member) bool {
	return d.any(func(other *member) bool { return other != m && d.seated(other) && !other.present() })
}
