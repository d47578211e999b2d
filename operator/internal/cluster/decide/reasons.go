package decide

// The reasons of conditions. The runbook has an entry for each.
const (
	reasonReady      = "Ready"
	reasonReconciled = "Reconciled"
	reasonPaused     = "Paused"
	reasonFine       = "AsExpected"

	// Progressing is true.
	reasonFounding      = "Founding"
	reasonAdopting      = "Adopting"
	reasonJoining       = "Joining"
	reasonRepairing     = "Repairing"
	reasonScalingDown   = "ScalingDown"
	reasonRollingOut    = "RollingOut"
	reasonMoving        = "Moving"
	reasonResizing      = "Resizing"
	reasonRecovering    = "Recovering"
	reasonRestoring     = "Restoring"
	reasonEncrypting    = "ChangingEncryption"
	reasonRotating      = "ChangingCertificates"
	reasonOverlap       = "WaitingForClients"
	reasonDefragmenting = "Defragmenting"
	reasonOutage        = "RestartCausesOutage"
	reasonWaiting       = "WaitingForMembers"
	reasonPausing       = "Pausing"
	reasonDeleting      = "Deleting"

	// Progressing is false, and the spec is held back.
	reasonNameTaken        = "NameTaken"
	reasonPlanUnreadable   = "PlanUnreadable"
	reasonDataMissing      = "DataMissing"
	reasonDataExists       = "DataExists"
	reasonSeveralHistories = "SeveralHistories"
	reasonVersionRefused   = "VersionRefused"
	reasonStorageRefused   = "StorageChangeRefused"
	reasonPauseRefused     = "PauseRefused"
	reasonResizeBlocked    = "ResizeBlocked"
	reasonCredentials      = "CredentialsNeeded"
	reasonWriteRefused     = "WriteRefused"
	reasonCertificates     = "CertificatesUnusable"
	reasonRestoreFailed    = "RestoreFailed"
	reasonStopped          = "StoppedForBackups"

	// BackupFailed is true. It also passes on the reason of a backup that has failed, or that cannot start.
	reasonSchedule     = "ScheduleUnreadable"
	reasonBackupVolume = "BackupVolumeUnusable"

	// Progressing, during a migration. It is true for the first two.
	reasonMigrating           = "Migrating"
	reasonReverting           = "Reverting"
	reasonAwaitingFinish      = "AwaitingFinish"
	reasonReverted            = "Reverted"
	reasonRevertBlocked       = "RevertBlocked"
	reasonMigrationUnreadable = "MigrationUnreadable"

	// ResizeBlocked is true.
	reasonShrink        = "ShrinkRefused"
	reasonNoFit         = "DataDoesNotFit"
	reasonCannotExpand  = "ClassCannotExpand"
	reasonPatchRefused  = "PatchRefused"
	reasonBackendFailed = "ExpansionFailed"
	reasonResizerSilent = "ResizerSilent"

	// DeletionBlocked is true.
	reasonVolumesHoldData = "VolumesHoldData"

	// QuorumLost is true.
	reasonMembersDown = "MembersDown"
	reasonDataLost    = "DataLost"

	// Degraded is true, for the whole cluster or for one member.
	reasonNoSpace          = "NoSpace"
	reasonCorrupt          = "Corrupt"
	reasonUnknownMember    = "UnknownMember"
	reasonPodMissing       = "PodMissing"
	reasonPodRefused       = "PodRefused"
	reasonStopping         = "Stopping"
	reasonStarting         = "Starting"
	reasonClaimPending     = "ClaimPending"
	reasonClaimLost        = "ClaimLost"
	reasonClaimTerminating = "ClaimTerminating"
	reasonUnschedulable    = "Unschedulable"
	reasonNodeAway         = "NodeAway"
	reasonNodeGone         = "NodeGone"
	reasonImage            = "ImageUnavailable"
	reasonCrashing         = "Crashing"
	reasonNotServing       = "NotServing"
	reasonCannotWrite      = "CannotWrite"
	reasonUnreachable      = "Unreachable"
	reasonVolumeBlank      = "VolumeBlank"
	reasonVolumeOld        = "OldData"
	reasonVolumeForeign    = "ForeignData"
	reasonVolumeDamaged    = "DataDamaged"
	reasonVolumeLocked     = "VolumeLocked"
	reasonVolumeDenied     = "PermissionDenied"
	reasonVolumeFull       = "VolumeFull"
	reasonVolumeFailing    = "VolumeFailing"
)
