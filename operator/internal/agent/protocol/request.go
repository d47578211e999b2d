package protocol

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
)

// RecoverInspect asks for the members of a cluster without quorum to be stopped and their files read.
const RecoverInspect = "inspect"
