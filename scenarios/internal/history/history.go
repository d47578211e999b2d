// Package history answers questions about a recorded scenario: which faults a cluster has had, what its user has asked for,
// and which members etcd has listed. It makes no judgement. Package invariant builds the promises on these answers.
package history

import (
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"slices"
	"time"
)

// ReactionTime is the time that may pass between the operator's reading of a cluster and its acting. The operator is not
// blamed for what changed within it.
const ReactionTime = 3 * time.Second

// MemberLists returns a cluster's member lists in the order in which they were requested. A list that only a lagging member
// answered gets the members of the list before it. A recovery starts a new raft log, so its first list counts whatever its
// index.
func MemberLists(h recorder.History, c recorder.Cluster) []recorder.MemberList {
	asked := Recoveries(h, c)
	lists := slices.SortedStableFunc(slices.Values(c.MemberLists), func(a, b recorder.MemberList) int { return a.Began.Compare(b.Began) })
	var newest recorder.MemberList
	for i, l := range lists {
		switch {
		case l.Voters == nil:
		case l.Applied >= newest.Applied || len(newest.Voters) > 1 && IsRecoveredList(c, asked, l):
			newest = l
		default:
			lists[i].Voters, lists[i].Learners = newest.Voters, newest.Learners
		}
	}
	return lists
}

// IsRecoveredList reports whether a member list has as its only voter the pod that was chosen for a recovery, before the
// cluster has settled again.
func IsRecoveredList(c recorder.Cluster, asked []Recovery, l recorder.MemberList) bool {
	return len(l.Voters) == 1 && slices.ContainsFunc(asked, func(r Recovery) bool {
		return l.Voters[r.Pod] != "" && r.At.Before(l.Ended) && !slices.ContainsFunc(c.Settled, Between(r.At, l.Began).Has)
	})
}
