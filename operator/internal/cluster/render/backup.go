package render

import (
	"cmp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
)

// Backup is the operator's memory of a cluster's backups.
type Backup struct {
	// Checked stands for the claim and the size at which the volume was last seen to take a write.
	Checked string `json:"checked,omitempty"`
	// Problem is why the last check failed.
	Problem string `json:"problem,omitempty"`
	// Scheduled is the time up to which the schedule has been met.
	Scheduled time.Time `json:"scheduled,omitzero"`
	Overflow  *Overflow `json:"overflow,omitempty"`
	// Resolved is a backup that did not fit, and for which there has been room since.
	Resolved types.UID `json:"excused,omitempty"`
}

// Overflow is a snapshot that did not fit, under the policy Stop.
type Overflow struct {
	Backup types.UID `json:"backup"`
	Bytes  int64     `json:"bytes"`
	// Confirmed is true once a check has found that there is still no room.
	Confirmed bool `json:"confirmed,omitempty"`
}

// Restore is the snapshot that a cluster is to begin as, or began as.
type Restore struct {
	Claim string `json:"claim"`
	Path  string `json:"path"`
	// Expected is the SHA-256 that its EtcdBackup gives.
	Expected string `json:"expected,omitempty"`
	Revision int64  `json:"revision,omitempty"`
	// Problem is why it was last found unusable.
	Problem string `json:"problem,omitempty"`
}

// backupSuffix cannot be part of a cluster's name.
const backupSuffix = ".backup"

// ClusterOf is the name of the cluster that an object of the operator's is for, or empty.
func ClusterOf(o metav1.Object) string {
	return strings.TrimSuffix(o.GetLabels()[v1alpha1.LabelCluster], backupSuffix)
}

// BackupSelector selects the backup claim, and the Jobs that work on one.
func (n Names) BackupSelector() map[string]string {
	return map[string]string{v1alpha1.LabelCluster: n.Name + backupSuffix}
}

// BackupLabels are the labels of those.
func (n Names) BackupLabels() map[string]string {
	return overlay(overlay(n.labels(), map[string]string{"app.kubernetes.io/name": "etcd-backup"}), n.BackupSelector())
}

// OwnsBackups says whether a claim is labelled as the one that the operator made for this cluster's backups.
func (n Names) OwnsBackups(o metav1.Object) bool {
	return o.GetLabels()[v1alpha1.LabelCluster] == n.Name+backupSuffix
}

// HoldsOnlyBackups says whether Holdfast made a claim for snapshots, for whichever cluster. The claim may be nil.
func HoldsOnlyBackups(claim *corev1.PersistentVolumeClaim) bool {
	return claim != nil && strings.HasSuffix(claim.Labels[v1alpha1.LabelCluster], backupSuffix)
}

// BackupClaim is the name of the claim that backups go to.
func (n Names) BackupClaim(spec v1alpha1.Claim) string {
	return cmp.Or(spec.ClaimName, n.Name+"-backup")
}

// NewBackupClaim has no owner, so that it outlives the cluster.
func (n Names) NewBackupClaim(spec v1alpha1.Claim) *corev1.PersistentVolumeClaim {
	claim := newClaim(spec, n.BackupLabels(), n.BackupSelector())
	claim.Namespace, claim.Name = n.Namespace, n.BackupClaim(spec)
	claim.Annotations[annotationClaims] = digest(asStored(spec))
	return &claim
}

// MadeFrom says whether a backup claim is the one that this spec gives.
func MadeFrom(claim *corev1.PersistentVolumeClaim, spec v1alpha1.Claim) bool {
	return claim.Annotations[annotationClaims] == digest(asStored(spec))
}

// MemberEndpoint is one member's URL for clients, with the scheme and the domain of the cluster's endpoint.
func (n Names) MemberEndpoint(endpoint, pod string) string {
	return strings.Replace(endpoint, "//"+n.ClientService()+".", "//"+pod+"."+n.Name+".", 1)
}
