// Package recorder records what happens in a scenario: every state of its objects, etcd's member lists, what the volumes
// hold, and what the scenario itself has done. It makes no judgement.
package recorder

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/traffic"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// History is all that is known of a scenario, as a plain value.
type History struct {
	Changes Changes
	// Gaps says where changes may be missing, or were recorded late.
	Gaps     []string
	Clusters []Cluster
	Listings []Listing
	// Obstacles maps each thing that the scenario has set up, such as a quota, to the reasons that it may cause in a
	// condition.
	Obstacles map[string][]string
}

// Cluster is one etcd cluster under test. It outlives its EtcdCluster, which a scenario may delete and create again.
type Cluster struct {
	Key client.ObjectKey
	// Ended is set once the scenario has created another cluster under the same key.
	Began, Ended time.Time

	// Faults are the faults that the scenario has injected. Settled holds each time that the cluster was found ready with
	// none in effect.
	Faults  []Fault
	Settled []time.Time
	// Expected holds the reasons that a step has waited for since the cluster last settled, each with the generation of
	// the spec at that time.
	Expected map[string]int64
	// BackupRequests holds the time at which each backup was asked for.
	BackupRequests map[string]time.Time
	Recoveries     []Recovery
	// Abandoned is true once the scenario has kept the operator from cleaning up, by force or by deleting the CRD.
	Abandoned bool

	// IDs holds every cluster ID that a member has given.
	IDs         []string
	MemberLists []MemberList
	Writes      []traffic.Write
	// Calls are the calls of the concurrent clients. HasClients is true if those were started, even if they made no call.
	Calls      []traffic.Call
	HasClients bool

	// TimedOut is true if the cluster has had all the time that a step may wait to reach its spec.
	TimedOut bool
	// Reading and Window are nil until the promises are checked.
	Reading *Reading
	Window  *Window
}

// Effect is what a fault does to a member.
type Effect string

// These are the effects that a fault can have on a member.
const (
	// Disturbed means that the member may be down or slow for a while, and keeps its data.
	Disturbed Effect = "disturbed"
	// Isolated means that the member can reach no other member.
	Isolated Effect = "isolated"
	// Destroyed means that the member has lost its data.
	Destroyed Effect = "destroyed"
	// RolledBack means that the member has lost its latest writes, and may not know it.
	RolledBack Effect = "rolled back"
	// NodeLost means that the member's node is gone for good.
	NodeLost Effect = "on a lost node"
)

// Fault is one injected fault on one member.
type Fault struct {
	Pod    string
	Effect Effect
	// Until is set for an isolation that has ended, and CopiedAt for a rollback to a copy of that time.
	At, Until, CopiedAt time.Time
}

// Recovery is what each member held just before the scenario ran the command that recovers.
type Recovery struct {
	At time.Time
	// Keys holds the keys of each pod. A member that could not be read is missing.
	Keys map[string]traffic.Keys
}

// MemberList is the outcome of asking every running member for its own view, which needs no quorum.
type MemberList struct {
	Began, Ended time.Time
	// Voters and Learners hold member IDs by name, as the member that had applied the most entries gave them. Voters is
	// nil if no member answered.
	Voters, Learners map[string]string
	Applied          uint64
	// Answered has each pod that answered, and whether it knew of a leader.
	Answered map[string]bool
}

// Reading is what a check has read from a cluster's members, objects and volumes.
type Reading struct {
	// Members has each member that is in touch with a quorum, by pod.
	Members map[string]Member
	// AwaitingPlan names the pods whose agent is still waiting for the plan (the operator's ConfigMap) that was last sent
	// to it.
	AwaitingPlan []string
	// Objects names what the API holds of the cluster, as in "Service demo".
	Objects []string
	// OnVolumes has the keys in the members' files. It is read only if no member serves. Unreadable
	// says why it could not be read.
	OnVolumes  traffic.Keys
	Unreadable string
}

// Member is what a check has read from one member that serves.
type Member struct {
	traffic.View
	// Store holds the member's keys. It is nil if only the member's view was read.
	Store *traffic.Store
}

// Window is the time in which a settled cluster was watched while the operator reconciled it.
type Window struct {
	Began, Ended time.Time
	// Written names the objects that were made, changed apart from their status, or deleted.
	Written []string
	// Events has the reason of each event that the operator recorded.
	Events []string
	// Requests counts the operator's requests to write, and Journal has those that succeeded, to the API and to etcd.
	// Only a simulated world knows them.
	Requests int64
	Journal  []world.Entry
}

// Listing is what one volume, or one directory of a node, held at one time.
type Listing struct {
	// Volume is the name of a PersistentVolume, or starts with "node/".
	Volume    string
	UID       types.UID
	At, Ended time.Time
	// Members maps each member's directory that holds a database to its nonce, the random value that identifies that data.
	Members map[string]string
	// SetAside has each folder below a member's set-aside/ that holds a database, and Snapshots each backup's file.
	SetAside, Snapshots []string
	// Tampered names the member directories and files that the scenario has just changed.
	Tampered []string
}
