package observed

import (
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
)

// Some facts are in no field of any API, and show only in the output of etcd, of a storage driver or of a Kubernetes
// controller. This file is the one place that reads such text.

var (
	rolledBack    = regexp.MustCompile(`tocommit\(\d+\) is out of range|raftLog\)\.commitTo|has already been bootstrapped`)
	wantsDetached = regexp.MustCompile(`(?i)offline|in.use|attached|detach|published|FailedPrecondition`)
)

// RolledBack says whether etcd exited because its raft log lacks entries that it once acknowledged, as when its volume
// was put back to an older copy. The files are sound in themselves, so the agent cannot see that.
func RolledBack(exit *corev1.ContainerStateTerminated) bool {
	return rolledBack.MatchString(exit.Message)
}

// OutOfSpace says whether a container exited because its volume is full.
func OutOfSpace(exit *corev1.ContainerStateTerminated) bool {
	return strings.Contains(exit.Message, "no space left on device")
}

// LikelyCause returns the line of a container's last output that most likely says why it exited, or "".
func LikelyCause(exit *corev1.ContainerStateTerminated) string {
	for line := range strings.Lines(exit.Message) {
		for _, mark := range []string{"flag provided but not defined", "invalid value", "panic:", `"level":"fatal"`, "failed to verify flags"} {
			if strings.Contains(line, mark) {
				if _, cause, ok := strings.Cut(line, `"msg":`); ok {
					line, _, _ = strings.Cut(cause, `,"stacktrace"`)
				}
				return kube.Truncate(line)
			}
		}
	}
	return ""
}

// GrowsOnlyDetached says whether a resizer or a driver has said that it cannot grow the PVC's volume while in use.
func (o *Observation) GrowsOnlyDetached(claim *corev1.PersistentVolumeClaim) bool {
	return RefusedInUse(claim) || wantsDetached.MatchString(o.Warnings[claim.UID])
}

// RefusedInUse says whether the error in a PVC's status is that its volume cannot grow while in use.
func RefusedInUse(claim *corev1.PersistentVolumeClaim) bool {
	return wantsDetached.MatchString(ResizeError(claim))
}

// PodRefusal returns why the StatefulSet could not create a pod, or "". It leaves out the warning that a StatefulSet
// gives while it only waits for an old PVC to go.
func (o *Observation) PodRefusal() string {
	if o.StatefulSet == nil || strings.HasSuffix(o.Warnings[o.StatefulSet.UID], "is being deleted") {
		return ""
	}
	return o.Warnings[o.StatefulSet.UID]
}
