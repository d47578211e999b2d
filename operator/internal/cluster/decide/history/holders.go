package history

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
)

// histories groups members by the cluster token of the data on their volumes.
type histories map[string]view.Members

// holders groups the members by the cluster token of the data on their volumes. The PVCs of members that were removed
// count only where there is no other data.
func holders(members view.Members) histories {
	live, removed := histories{}, histories{}
	for _, m := range members {
		switch token := m.Report.Token; {
		case m.Report.State != protocol.Data:
		case m.WasRemoved():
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

func (h histories) tokens() []string { return slices.Sorted(maps.Keys(h)) }

// String describes the data of each cluster token for a user who must choose among them.
func (h histories) String() string {
	var lines []string
	for _, token := range h.tokens() {
		line := fmt.Sprintf("%s on %s", token, h[token])
		if s := mostAdvanced(h[token]); s.Index > 0 {
			line += fmt.Sprintf(" (revision %d, last written %s)", s.Revision, s.LastWrite.Format(time.RFC3339))
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

// mostAdvanced returns the database summary with the highest raft index among the given members, or the zero value.
func mostAdvanced(members view.Members) (s protocol.Summary) {
	for _, m := range members {
		if other := m.Report.Summary; other != nil && other.Index > s.Index {
			s = *other
		}
	}
	return s
}
