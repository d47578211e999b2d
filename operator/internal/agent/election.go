package agent

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
)

// A volume that was rolled back to an older copy looks sound, and its member votes as if it had never acknowledged the
// entries that it has lost. Together with a member that has missed those entries, as any does during a restart, it can
// outvote the member that still has them. Members therefore start one at a time after a loss of quorum, and no further
// one starts once a majority runs. That majority includes every member that kept running, and it elects a leader only
// with all its votes, so the longest log wins.

const (
	// electionsAwaited is how long a member leaves an election to the others, in election timeouts. They may be unable
	// to hold one without it, as when they cannot reach each other.
	electionsAwaited = 10
	// etcdElectionTimeout is etcd's default for --election-timeout, in milliseconds.
	etcdElectionTimeout = 1000
	// leastJitter is the least range of the random pause between two attempts to start.
	leastJitter = 50 * time.Millisecond
)

// awaitingElection is the report of an agent that leaves an election to the other members.
var awaitingElection = protocol.Report{State: protocol.Busy, Detail: "checking that the other members have a leader"}

// mayJoinElection reports whether etcd may start now, as far as the other voters are concerned. A learner always
// may, and so may a member without which the others are no majority.
func (a *agent) mayJoinElection(ctx context.Context, p protocol.Plan) (bool, error) {
	var others []string
	for name, assignment := range p.Assignments {
		if name != a.Member && !assignment.Learner {
			others = append(others, name)
		}
	}
	majority := (len(others)+1)/2 + 1
	if p.Assignments[a.Member].Learner || len(others) < majority {
		return true, nil
	}
	// The agent announces its start before it asks, so that of two agents which start together at least one sees the other.
	began := time.Now()
	if err := a.reporter.starting(); err != nil {
		return false, err
	}
	running := a.peers.running(ctx, others)
	if len(running) < majority || !slices.ContainsFunc(running, func(p peer) bool { return p.hadLeader }) {
		return true, nil
	}
	asking := time.Since(began)
	if err := a.reporter.publish(awaitingElection); err != nil {
		return false, err
	}
	if a.awaitsElectionSince.IsZero() {
		a.awaitsElectionSince = began
	}
	if a.peers.haveQuorum(ctx, running) || time.Since(a.awaitsElectionSince) > electionsAwaited*a.electionTimeout() {
		return true, a.reporter.starting()
	}
	// Two agents that have each given way to the other try again at different times.
	select {
	case <-ctx.Done():
	case <-time.After(rand.N(leastJitter + 2*asking)):
	}
	return false, nil
}

func (a *agent) electionTimeout() time.Duration {
	// etcd itself refuses a value that is no number.
	ms, _ := strconv.ParseUint(a.etcdFlag("election-timeout"), 0, 31)
	return time.Duration(cmp.Or(ms, etcdElectionTimeout)) * time.Millisecond
}
