package decide

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/job"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

// Settings are the same for every cluster.
type Settings struct {
	AgentImage string
	// Domain is for clusters that are founded from now on.
	Domain string
	// Poll is the time between looks at a settled cluster, and BusyPoll at one that is changing.
	Poll, BusyPoll time.Duration
	// StallTimeout is how long a resizer or a learner may stay silent.
	StallTimeout time.Duration
}

// Observation is everything that a decision rests on. A missing object is nil. Maps of objects are keyed by name.
type Observation struct {
	Now     time.Time
	Cluster *v1alpha1.EtcdCluster
	// Uninstalling is true while the CRD itself is being deleted.
	Uninstalling bool
	// NamespaceTerminating is true for a cluster that is being deleted, if its namespace is too.
	NamespaceTerminating bool

	// The objects that have the cluster's names, whether or not they are the cluster's.
	ConfigMap                      *corev1.ConfigMap
	StatefulSet                    *appsv1.StatefulSet
	HeadlessService, ClientService *corev1.Service
	Budget                         *policyv1.PodDisruptionBudget
	Claims                         map[string]*corev1.PersistentVolumeClaim

	Pods map[string]*corev1.Pod
	// Volumes are those of the claims, those that status tracks, and those that were kept for a cluster of this name.
	Volumes map[string]*corev1.PersistentVolume
	// Nodes are those of the pods.
	Nodes   map[string]*corev1.Node
	Classes map[string]*storagev1.StorageClass
	// VolumeNodes holds, for each volume whose pod no node takes, the nodes that can reach it, if not all can.
	VolumeNodes map[string][]corev1.Node
	// Warnings holds the latest warning event of each object that is waiting for something.
	Warnings map[types.UID]string

	// Secrets are those that the spec names, and for a cluster that has TLS its own.
	Secrets map[string]*corev1.Secret

	// Backups and BackupClaim are read for a cluster that has spec.backup, and RestoreFrom for one that names a backup.
	Backups     []v1alpha1.EtcdBackup
	BackupClaim *corev1.PersistentVolumeClaim
	RestoreFrom *v1alpha1.EtcdBackup
	// RestoreClaim is the one that spec.restore leads to.
	RestoreClaim *corev1.PersistentVolumeClaim
	// Jobs are the Jobs that check the backup volume and that serve a restore.
	Jobs job.Statuses

	// Probes and Offers are keyed by the UID of the pod that was asked.
	Probes map[types.UID]Probe
	Offers map[types.UID]protocol.Offer

	// Refusals are the actions of an earlier decision on this same observation that were refused.
	Refusals []Refusal
}

// Probe is what a pod answered. The zero value is no answer.
type Probe struct {
	// Report is set if the agent answered, and Running if etcd did.
	Report  *protocol.Report
	Running bool
	// Usage is set if etcd runs beside an agent that tells it.
	Usage *protocol.Usage
	// Healthy is true if etcd served a linearizable read, which takes a quorum.
	Healthy bool
	// Status is set if etcd was healthy and let the operator in. Peers is then set too, unless this is a learner.
	Status *MemberStatus
	Peers  []Peer
	// WriteFailure is why a write did not commit through a healthy member. It is empty if one did, and where the
	// operator may not write or an alarm forbids it. WriteRefused is true if etcd answered, and did not time out.
	WriteFailure string
	WriteRefused bool
	// Denied is why the operator was not let in.
	Denied string
	// Certificate is the fingerprint of the one that a healthy member showed, if the operator trusts that.
	Certificate string
}

// MemberStatus is a member's account of itself.
type MemberStatus struct {
	ClusterID, ID, Leader uint64
	Version               string
	Revision              int64
	// Bytes is the size of the database, and BytesInUse what a defragmentation would leave of it.
	Bytes, BytesInUse int64
	// NoSpace is true while any member's alarm is raised. Quota, the one that this member runs with, is then set.
	NoSpace bool
	Quota   int64
	// Corrupt is true while the alarm CORRUPT is raised. Hash, of the member's keys and revisions, is then set if etcd
	// gave it.
	Corrupt bool
	Hash    string
}

// Peer is an entry of etcd's member list.
type Peer struct {
	ID uint64
	// URL has commas between several.
	URL     string
	Learner bool
	// Started is false until the member has run for the first time.
	Started bool
}

// Refusal is an action that would fail again.
type Refusal struct {
	Action action.Action
	Cause  string
	// Denied is true if etcd wanted credentials.
	Denied bool
}

// SecretData is nil for a Secret that does not exist.
func (o Observation) SecretData(name string) map[string][]byte {
	if secret := o.Secrets[name]; secret != nil {
		return secret.Data
	}
	return nil
}
