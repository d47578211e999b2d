package protocol

import (
	"strings"
	"time"
)

// Annotations on an EtcdCluster by which the kubectl plugin asks for actions that the operator never takes by itself.
// The operator removes each when it is done with it.
const (
	// AnnotationReplace holds "POD/UID": the pod to replace, and the UID of its PVC or, with no PVC, its own.
	AnnotationReplace = "etcd.holdfast.dev/replace"
	// AnnotationRecover holds RecoverInspect, or "POD/NONCE": the pod and the ID of the volume to rebuild the cluster
	// from.
	AnnotationRecover = "etcd.holdfast.dev/recover"
	// AnnotationUndelete holds the UID of a deleted EtcdCluster that the operator should release without deleting any
	// of its pods, PVCs or other objects.
	AnnotationUndelete = "etcd.holdfast.dev/undelete"
	// AnnotationRestore holds a [RestoreRequest], and AnnotationVerify a [VerifyRequest], as JSON.
	AnnotationRestore = "etcd.holdfast.dev/restore"
	AnnotationVerify  = "etcd.holdfast.dev/verify"
)

// RecoverInspect asks for the members of a cluster without quorum to be stopped and their files read.
const RecoverInspect = "inspect"

// AnnotationPreviousHistory is set by the operator, to the history that the present one has replaced in a restore or a
// recovery. It is stored with backups, so that a bucket shows which histories belong to one cluster.
const AnnotationPreviousHistory = "etcd.holdfast.dev/previous-history"

// RestoreRequest asks for a running cluster to be rolled back to a backup, a time or a revision.
type RestoreRequest struct {
	ID string `json:"id"`
	// Replaces is the history that the user has agreed to give up. A request that is applied again later, when the
	// cluster has another history, does nothing.
	Replaces string `json:"replaces"`

	BackupName         string `json:"backupName,omitempty"`
	Time               string `json:"time,omitempty"`
	Revision           int64  `json:"revision,omitempty"`
	History            string `json:"history,omitempty"`
	IdentitySecretName string `json:"identitySecretName,omitempty"`
}

// VerifyRequest asks for the latest point of the continuous backup to be restored, and compared with the cluster.
type VerifyRequest struct {
	ID                 string `json:"id"`
	IdentitySecretName string `json:"identitySecretName,omitempty"`
}

// ParseTime reads the time of a point to restore, as RFC 3339 writes it.
func ParseTime(text string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339Nano, strings.ToUpper(text))
	if err != nil || t.Unix() <= 0 {
		return t, Failuref(NotRestorable, "%q is not a time after 1970 with its zone, such as 2026-12-29T10:00:00Z", text)
	}
	return t, nil
}
