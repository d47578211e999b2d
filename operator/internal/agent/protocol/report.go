package protocol

import "time"

// ReportPath is where a waiting agent serves its report. Once the agent has started etcd, the path returns 404.
const ReportPath = "/holdfast/report"

// Report says what an agent found on its volume, and so why etcd is not running.
type Report struct {
	Version int `json:"version"`
	// Cluster (namespace/name) and Member say who is reporting, since pods' addresses are reused.
	Cluster string      `json:"cluster"`
	Member  string      `json:"member"`
	State   VolumeState `json:"state"`
	// Volume is the random ID (nonce) that the agent stored on the volume. It is empty if the volume could not be read.
	Volume string `json:"volume,omitempty"`
	// Token is the --initial-cluster-token of the etcd cluster that the data belongs to.
	Token string `json:"token,omitempty"`
	// Detail explains the state to a person.
	Detail string `json:"detail,omitempty"`
	// Starting is true, in the state Busy, if the agent is about to start etcd. It is meant for the other members' agents.
	Starting bool `json:"starting,omitempty"`
	// PlanRevision is the hash ([Plan.Revision]) of the plan that is currently mounted in the pod.
	PlanRevision string `json:"planRevision,omitempty"`
	// Key is the fingerprint of the TLS key with which this agent would fetch a snapshot.
	Key string `json:"key,omitempty"`
	// RestoreID identifies the snapshot restore that this data originates from. It is empty if there was none.
	RestoreID string `json:"origin,omitempty"`
	// Summary is set in the state Data, if the database could be read.
	Summary *Summary `json:"summary,omitempty"`
	// Log is the end of the raft log. It is set only while the plan has KeepStopped.
	Log *Log `json:"log,omitempty"`
}

// Summary describes a member's database.
type Summary struct {
	// Index is the raft index of the last entry that was applied.
	Index     uint64    `json:"index"`
	Revision  int64     `json:"revision"`
	LastWrite time.Time `json:"lastWrite"`
	// Version is etcd's cluster version, such as 3.6.0.
	Version string `json:"version,omitempty"`
	// Scheme is http or https, whichever lets all the members reach each other.
	Scheme string `json:"scheme,omitempty"`
}

// Log is the end of a member's raft log.
type Log struct {
	// Term and Index are those of the last entry.
	Term  uint64 `json:"term"`
	Index uint64 `json:"index"`
	// Commit is the last index that the member knows to be committed.
	Commit uint64 `json:"commit"`
}

// VolumeState says in one word what an agent found on its volume.
type VolumeState string

// These are the states of a volume. Only Blank, Data, Foreign and Damaged say what the volume holds; the rest say that
// it is not known.
const (
	// Blank is a volume with no data.
	Blank VolumeState = "Blank"
	// Data means that the volume holds this member's data, but the plan does not allow etcd to start on it.
	Data VolumeState = "Data"
	// Foreign means that the directory belongs to another cluster or member, or holds data but no identity.json.
	Foreign VolumeState = "Foreign"
	// Damaged means that the volume holds this member's data, but etcd cannot open it.
	Damaged VolumeState = "Damaged"
	// Locked means that another process holds the directory's lock.
	Locked VolumeState = "Locked"
	// Denied is a directory that the pod's user may not write.
	Denied VolumeState = "Denied"
	// Full is a volume with no room left.
	Full VolumeState = "Full"
	// Failing means any other error in reading the volume or the plan.
	Failing VolumeState = "Failing"
	// Busy means that the agent is still reading or rebuilding the data, or awaits its turn to start etcd.
	Busy VolumeState = "Busy"
)

// Known says whether the state tells what the volume holds.
func (s VolumeState) Known() bool { return s == Blank || s == Data || s == Foreign || s == Damaged }
