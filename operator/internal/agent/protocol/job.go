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

// Origin says where and when a snapshot was taken, which the file itself does not record. For an uploaded snapshot,
// only the time of the upload is known.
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

// Failure says why the work of a backup Job failed.
type Failure struct {
	Cause  Cause  `json:"cause"`
	Detail string `json:"detail"`
	// Size is set for a snapshot that does not fit.
	Size int64 `json:"size,omitempty"`
}

func (f *Failure) Error() string { return f.Detail }

// Failuref returns a Failure with the given cause and a formatted detail.
func Failuref(cause Cause, format string, args ...any) *Failure {
	return &Failure{Cause: cause, Detail: fmt.Sprintf(format, args...)}
}

// Cause classifies a Failure. It is also used as the reason of the condition that reports the failure.
type Cause string

// These are the causes of a failure.
const (
	DoesNotFit      Cause = "DoesNotFit"
	SnapshotMissing Cause = "SnapshotMissing"
	SnapshotDamaged Cause = "SnapshotDamaged"
	// Vacant means that the agent may not write to the volume, and that the volume holds no file yet.
	Vacant Cause = "Vacant"
	// Interrupted covers every other failure. It is the only cause that a second attempt is likely to get past.
	Interrupted Cause = "Interrupted"
)

// OfferPath is the HTTP path, on the probe port, of the [Offer] of an agent that serves a backup volume.
const OfferPath = "/holdfast/offer"

// Offer is what an agent that serves a backup volume publishes over HTTP: the fingerprints of both ends' TLS keys, and
// the snapshot that it serves.
type Offer struct {
	Version int `json:"version"`
	// Key is the fingerprint of the agent's own TLS key, and Client is the fingerprint of the only client key that it
	// accepts.
	Key    string `json:"key"`
	Client string `json:"client"`
	// Snapshot describes the snapshot that is served, if any. The agent has read it in full and verified it.
	Snapshot *Snapshot `json:"snapshot,omitempty"`
}

// Source is where a member fetches the snapshot that it is to restore.
type Source struct {
	Address string `json:"address"`
	// Key is the fingerprint of the TLS key that the snapshot's server must present.
	Key    string `json:"key"`
	SHA256 string `json:"sha256"`
}
