package trial

// Reasons returns every reason that the operator can report in the status of an EtcdCluster, its members, an EtcdBackup
// or a LocalVolumeSet, in alphabetical order. A test compares them with the operator's sources.
func Reasons() []string {
	return []string{
		"Adopting", "AsExpected", "AwaitingFinish", "BackupVolumeUnusable", "CannotWrite", "CertificatesUnusable", "ChangingCertificates",
		"ChangingEncryption", "ClaimLost", "ClaimMissing", "ClaimPending", "ClaimTerminating", "ClassCannotExpand",
		"ClusterNotFound", "Complete", "Corrupt", "Crashing", "CredentialsNeeded", "DataDamaged", "DataDoesNotFit", "DataExists", "DataLost",
		"DataMissing", "Defragmenting", "Deleting", "EraseFailed", "ExpansionFailed", "ForeignData", "Founding",
		"ImageUnavailable", "Joining", "LocalVolumesOff", "MembersDown", "Migrating", "MigrationUnreadable", "Moving",
		"NameTaken", "NoBackupVolume", "NoSpace", "NodeAway", "NodeGone", "NotServing", "OldData", "OutsideRoots", "PatchRefused",
		"PathOverlaps", "PathUnusable", "PauseRefused", "Paused", "Pausing", "PermissionDenied", "PlanUnreadable",
		"PodMissing", "PodRefused", "PodStuck", "Preparing", "Queued", "Ready", "Reconciled", "Recovering", "Repairing",
		"ResizeBlocked", "ResizerSilent", "Resizing", "RestartCausesOutage", "RestoreFailed", "Restoring", "Retiring",
		"RevertBlocked", "Reverted", "Reverting", "RollingOut", "Running", "ScalingDown", "ScheduleUnreadable",
		"SeveralHistories", "ShrinkRefused", "Starting", "StoppedForBackups", "Stopping", "StorageChangeRefused",
		"UnknownMember", "Unreachable", "Unschedulable", "VersionRefused", "VolumeBlank", "VolumeFailing", "VolumeFull",
		"VolumeLocked", "VolumesHoldData", "WaitingForClients", "WaitingForMembers", "WipeFailed", "WriteRefused",
	}
}
