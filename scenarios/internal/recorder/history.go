// Package recorder records what happens in a scenario: every state of its objects, etcd's member lists, what the volumes
// hold, and what the scenario itself has done. It makes no judgement.
package recorder

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/traffic"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// History is everything that has been recorded about a scenario, as a plain value.
type History struct {
	Changes Changes
	// Gaps describes each failure of a watch, through which changes may be missing or were recorded late.
	Gaps     []string
	Clusters []Cluster
	Listings []Listing
	Bucket   Bucket
	// Obstacles maps each problem that the scenario has set up, such as a full ResourceQuota, to the reasons that it
	// may cause in a status condition.
	Obstacles map[string][]string
}

// Cluster is one etcd cluster under test. It outlives its EtcdCluster, which a scenario may delete and create again.
type Cluster struct {
	Key client.ObjectKey
	// Ended is set once the scenario has created another cluster under the same key.
	Began, Ended time.Time

	// Faults are the faults that the scenario has injected. Settled holds each time that the cluster was found ready
	// with no fault in effect.
	Faults  []Fault
	Settled []time.Time
	// Expected holds the status reasons that a Gherkin step has waited for since the cluster was last healthy, each
	// with the EtcdCluster's generation at that time.
	Expected map[string]int64
	// BackupRequests holds the time at which each backup was asked for.
	BackupRequests map[string]time.Time
	Recoveries     []Recovery
	// Abandoned is true once the scenario has kept the operator from cleaning up, by force or by deleting the CRD.
	Abandoned bool

	// IDs holds every cluster ID that a member has given, in the order in which they appeared.
	IDs         []ID
	MemberLists []MemberList
	Writes      []traffic.Write
	// Calls are the calls of the concurrent clients. HasClients is true if those were started, even if they made no call.
	Calls      []traffic.Call
	HasClients bool
	// Watches and LeaseCalls are what those clients have watched, and what they have done with leases.
	Watches    []traffic.Watch
	LeaseCalls []traffic.LeaseCall

	// TimedOut is true if the wait for the cluster to reach its spec has timed out.
	TimedOut bool
	// Reading (what was read from the members) and Window (what happened while the cluster was idle) are nil until the
	// operator's guarantees are checked.
	Reading *Reading
	Window  *Window
	// Downloads are the points that were restored from the object store at the end.
	Downloads []Download
}

// ID is a cluster ID, with the time at which a member first gave it, and that member's revision.
type ID struct {
	ID       string
	At       time.Time
	Revision int64
}

// IndexOfID returns the position of a cluster ID in IDs, or -1.
func (c Cluster) IndexOfID(id string) int {
	return slices.IndexFunc(c.IDs, func(seen ID) bool { return seen.ID == id })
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
	// At is when the fault began. Until is when a network isolation ended, and CopiedAt is when the copy was taken to
	// which a volume was rolled back.
	At, Until, CopiedAt time.Time
}

// Recovery holds the keys that each member had just before the scenario ran `kubectl holdfast recover`.
type Recovery struct {
	At time.Time
	// Keys holds the keys of each pod. A member that could not be read is missing.
	Keys map[string]traffic.Keys
}

// MemberList is the outcome of asking every running etcd member for its local member list, which needs no quorum.
type MemberList struct {
	Began, Ended time.Time
	// Voters and Learners hold member IDs by name, as the member gave them that had the newest cluster ID, and had applied
	// the most entries. Voters is nil if no member answered.
	ClusterID        string
	Voters, Learners map[string]string
	Applied          uint64
	// Answered has an entry for each pod that responded, which is true if that member knew of a leader.
	Answered map[string]bool
}

// Reading is what a check has read from a cluster's members, objects and volumes.
type Reading struct {
	// Members has each member that is in touch with a quorum, by pod.
	Members map[string]Member
	// AwaitingPlan names the pods that have yet to see the latest revision of the operator's ConfigMap (the plan).
	AwaitingPlan []string
	// Objects lists the API objects that are left of a deleted cluster, as in "Service demo".
	Objects []string
	// OnVolumes has the keys in the members' files. It is read only if no member serves. Unreadable
	// says why it could not be read.
	OnVolumes  traffic.Keys
	Unreadable string
	// Access is read if a member serves.
	Access Access
}

// Access is what decides who may reach a cluster. Each part is read only if the spec has its field.
type Access struct {
	Service       *corev1.Service
	NetworkPolicy *networkingv1.NetworkPolicy
	AuthOn        bool
	// Rights lists what each user that the operator has made for an EtcdUser may do, as in: READ "/a/" "/a0".
	Rights map[string][]string
	// Usernames has the etcd user that each Secret of the namespace names, by the Secret's name.
	Usernames map[string]string
	// Unreadable says why some part could not be read.
	Unreadable string
}

// Member is what a check has read from one member that serves.
type Member struct {
	traffic.View
	// Store holds the member's keys. It is nil if only the member's status and member list were read.
	Store *traffic.Store
}

// Window is a period in which an idle cluster was observed while the operator reconciled it, with what was written.
type Window struct {
	Began, Ended time.Time
	// Written names the objects that were made, changed apart from their status, or deleted.
	Written []string
	// Events has the reason of each event that the operator recorded.
	Events []string
	// Requests counts the operator's write requests to the API and to etcd, and Journal lists those that succeeded.
	// Both are known only on the simulator.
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
	// SetAside lists the folders below set-aside/, where a member's doubtful data is moved, that hold a database.
	// Snapshots lists the backup files.
	SetAside, Snapshots []string
	// Tampered names the member directories and files that the scenario has just changed.
	Tampered []string
}
