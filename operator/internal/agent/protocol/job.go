package protocol

import (
	"fmt"
	"time"
)

// Snapshot describes a snapshot file.
type Snapshot struct {
	// Path is relative to the root of the volume.
	Path     string `json:"path"`
	Size     int64  `json:"size"`
	SHA256   string `json:"sha256"`
	Revision int64  `json:"revision"`
	// DataVersion is the minor version of etcd whose format the data has, such as 3.6.0. It is empty if the
	// cluster was so new that etcd had not decided that.
	DataVersion string `json:"dataVersion,omitempty"`
	Origin
}

// Origin is what a snapshot does not say of itself. Of one that was uploaded, only the time of that is known.
type Origin struct {
	// Cluster is namespace/name.
	Cluster     string    `json:"cluster,omitempty"`
	ClusterID   string    `json:"clusterID,omitempty"`
	EtcdVersion string    `json:"etcdVersion,omitempty"`
	Time        time.Time `json:"time"`
}

// JobResult is the termination message of an agent that has worked on a backup volume.
type JobResult struct {
	Version  int       `json:"version"`
	Snapshot *Snapshot `json:"snapshot,omitempty"`
	Failure  *Failure  `json:"failure,omitempty"`
}

// Failure is why that work was not done.
type Failure struct {
	Cause  Cause  `json:"cause"`
	Detail string `json:"detail"`
	// Size is set for a snapshot that does not fit.
	Size int64 `json:"size,omitempty"`
}

func (f *Failure) Error() string { return f.Detail }

// Failuref makes a failure.
func Failuref(cause Cause, format string, args ...any) *Failure {
	return &Failure{Cause: cause, Detail: fmt.Sprintf(format, args...)}
}

// Cause is the class of a failure, and the reason of the condition that tells of it.
type Cause string

// The causes.
const (
	DoesNotFit      Cause = "DoesNotFit"
	SnapshotMissing Cause = "SnapshotMissing"
	SnapshotDamaged Cause = "SnapshotDamaged"
	// Vacant is a volume that the agent may not write to, and that holds no file.
	Vacant Cause = "Vacant"
	// Interrupted is any other, and the only one that a second attempt is likely to get past.
	Interrupted Cause = "Interrupted"
)

// OfferPath is where an agent that serves a backup volume shows its offer, on the probe port.
const OfferPath = "/holdfast/offer"

// Offer says how to know an agent that serves a backup volume, and what it gives.
type Offer struct {
	Version int `json:"version"`
	// Key is the fingerprint of the agent's own key, and Client that of the only key that it admits.
	Key    string `json:"key"`
	Client string `json:"client"`
	// Snapshot has been read in full and verified.
	Snapshot *Snapshot `json:"snapshot,omitempty"`
}

// Source is where a member fetches the snapshot that it is to restore.
type Source struct {
	Address string `json:"address"`
	// Key is the fingerprint of the key that the other end must have.
	Key    string `json:"key"`
	SHA256 string `json:"sha256"`
}
