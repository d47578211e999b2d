@mistakes
Feature: A mistake can be taken back

  Rule: The data outlives its namespace

    @core
    Scenario: Under Protect the volumes are kept, and the same manifest takes them up once they are bound again
      Given an etcd cluster "demo" with:
        """
        storage: {volumeSize: 1Gi}
        backup: {storage: {volumeSize: 1Gi}}
        """
      And 20 keys are written
      And a backup "nightly" is taken
      When the namespace is deleted
      Then the namespace is gone
      And the cluster's volumes are Released, with the reclaim policy Retain
      When "kubectl holdfast volumes list" is run
      Then the command succeeds, saying "etcd-data-demo-2", "Kept", "current", "demo-backup" and "backups"
      When "kubectl holdfast volumes rebind demo" is run
      Then the command fails, saying "does not exist"
      When the namespace is created again
      And "kubectl holdfast volumes rebind demo" is run
      Then the command succeeds, saying "etcd-data-demo-0" and "demo-backup"
      And the cluster's volumes are Bound, with the reclaim policy Delete
      When the same manifest is applied again
      Then the cluster becomes ready
      And every member has its old identity
      And every acknowledged key is readable on every member

    Scenario: Retained claims are kept while the operator is down, and a namespace of the same name takes nothing up
      Given an etcd cluster "demo" with:
        """
        size: 1
        storage: {volumeSize: 1Gi, deletionPolicy: Retain}
        """
      And 20 keys are written
      And the cluster is deleted
      And nothing of the cluster is left but its claims
      When the operator is stopped
      And the namespace is deleted
      And the operator is started
      Then the namespace is gone
      And the cluster's volumes are Released, with the reclaim policy Retain
      When the namespace is created again
      And an etcd cluster "demo" with 1 member on 1Gi volumes
      Then the cluster has 0 keys
      And status gives the storage as Claims, and warns of "does not have their data"
      When "kubectl holdfast volumes list" is run
      Then the command succeeds, saying "an earlier cluster's"
      When "kubectl holdfast volumes rebind demo" is run
      Then the command fails, saying "nothing was changed" and "etcd-data-demo-0 exists"

    Scenario: The plugin keeps the volumes where the operator cannot
      Given an etcd cluster "demo" with 1 member on 1Gi volumes
      And 20 keys are written
      When the operator is stopped
      And the namespace is deleted
      And "kubectl holdfast volumes keep" is run
      Then the command succeeds, saying "Kept volume"
      And the namespace is gone
      And the cluster's volumes are Released, with the reclaim policy Retain

    Scenario: Local volumes are kept, and not wiped
      Given every node has the directory "a"
      And a storage class "disks" that has no provisioner
      And a LocalVolumeSet "disks" of class "disks" with policy Delete offers "a" on the first node
      And an etcd cluster "demo" with 1 member on 1Gi volumes of class "disks"
      And 20 keys are written
      When the namespace is deleted
      And the namespace is gone
      And the set has 1 Released volume
      And the namespace is created again
      And "kubectl holdfast volumes rebind demo" is run
      And the same manifest is applied again
      Then the cluster becomes ready
      And every acknowledged key is readable on every member

    Scenario: Under Delete only the backup volume is kept
      Given an etcd cluster "demo" with:
        """
        size: 1
        storage: {volumeSize: 1Gi, deletionPolicy: Delete}
        backup: {storage: {volumeSize: 1Gi}}
        """
      And 20 keys are written
      And a backup "nightly" is taken
      When the namespace is deleted
      Then the namespace is gone
      And its volumes are gone
      When the namespace is created again
      And "kubectl holdfast volumes rebind demo" is run
      And the etcd cluster "demo" with 1 member is restored from the claim and path of backup "nightly"
      Then the cluster becomes ready
      And the cluster has 20 keys

    Scenario: An export is applied before the volumes are bound again, and the backups stay safe with no EtcdBackup
      Given an etcd cluster "demo" with:
        """
        size: 1
        storage: {volumeSize: 1Gi}
        backup: {storage: {volumeSize: 1Gi}}
        """
      And 20 keys are written
      And a backup "nightly" is taken
      And the cluster is exported with kubectl get
      And the namespace is deleted
      And the namespace is gone
      And the namespace is created again
      When the export is applied
      Then the condition Ready is False with reason DataMissing, mentioning "kubectl holdfast volumes rebind demo"
      When "kubectl holdfast volumes rebind demo" is run
      Then the command succeeds, saying "demo-backup"
      And the cluster becomes ready
      And every acknowledged key is readable on every member
      When the PersistentVolumeClaim "demo-backup" is removed
      Then a Normal event ClaimRestored mentions "demo-backup"
      When the etcd cluster "copy" with 1 member is restored from the claim and path of backup "nightly"
      Then the cluster becomes ready
      And the cluster has 20 keys

  Rule: A deletion is blocked only by the claim of a member that was scaled away

    Background:
      Given an etcd cluster "demo" with 4 members on 1Gi volumes
      And the cluster is scaled to 3
      And the cluster becomes ready
      And 20 keys are written
      And the certificates are noted
      And "kubectl holdfast volumes list" is run
      And the command succeeds, saying "stale: its member was removed"
      When the cluster is deleted
      And the claim of every pod is deleted by mistake
      Then the condition DeletionBlocked is True with reason VolumesHoldData, mentioning "etcd-data-demo-0, etcd-data-demo-1, etcd-data-demo-2 hold the live data"

    Scenario: Retain keeps the volumes of the claims that are terminating
      When storage.deletionPolicy is set to Retain
      Then nothing of the cluster is left but its claims
      And the cluster has 4 claims
      When the cluster is created again as it last was
      Then the cluster becomes ready
      And the cluster's volumes are Bound, with the reclaim policy Delete
      And every acknowledged key is readable on every member

    @core
    Scenario: undelete keeps the data and the authorities, under constant writes
      Given a client writes constantly
      When "kubectl holdfast undelete demo" is run
      Then the command succeeds
      And the cluster's volumes are Bound, with the reclaim policy Delete
      And the cluster becomes ready
      And every member admits a client with the noted certificate
      And no write has failed
      When "kubectl holdfast undelete demo" is run
      Then the command fails, saying "is not being deleted"

  Rule: A claim that is deleted by itself keeps its volume if nothing else could bring the data back

    Scenario Outline: Every claim of <size> is deleted
      Given an etcd cluster "demo" with <size> on 1Gi volumes
      And 20 keys are written
      When the claim of every pod is deleted by mistake
      Then a Normal event MemberRestarted mentions "demo-0"
      And the cluster's volumes are Bound, with the reclaim policy Delete
      And the cluster becomes ready
      And every member has its old identity
      And every acknowledged key is readable on every member

      Examples:
        | size      |
        | 1 member  |
        | 3 members |

    Scenario: The claims are deleted, and then the cluster
      Given an etcd cluster "demo" with 1 member on 1Gi volumes
      And 20 keys are written
      When the claim of every pod is deleted by mistake
      And a Normal event MemberRestarted mentions "demo-0"
      And the cluster is deleted
      Then the condition DeletionBlocked is True
      When "kubectl holdfast undelete demo" is run
      Then the cluster becomes ready
      And every acknowledged key is readable on every member

    Scenario: The claim of the backups is deleted
      Given an etcd cluster "demo" with:
        """
        size: 1
        backup: {storage: {volumeSize: 1Gi}}
        """
      And 20 keys are written
      And a backup "nightly" is taken
      When the PersistentVolumeClaim "demo-backup" is removed
      And the etcd cluster "copy" with 1 member is restored from backup "nightly"
      Then the cluster becomes ready
      And every key of backup "nightly" is readable on every member

    Scenario: A restore from a claim that was deleted says where its volume is
      Given an etcd cluster "demo" with:
        """
        size: 1
        backup: {storage: {volumeSize: 1Gi}}
        """
      And 20 keys are written
      And a backup "nightly" is taken
      And the cluster is deleted
      And the cluster is gone
      And the PersistentVolumeClaim "demo-backup" is removed
      And claim "demo-backup" is gone
      When the etcd cluster "demo" is created with:
        """
        size: 1
        backup: {storage: {volumeSize: 1Gi}}
        restore: {backupName: nightly}
        """
      Then the condition Ready is False with reason BackupVolumeUnusable, mentioning "kubectl holdfast volumes rebind demo"
      When "kubectl holdfast volumes rebind demo" is run
      Then the cluster becomes ready
      And every key of backup "nightly" is readable on every member

    Scenario: The claim of the backups is deleted while the spec asks for more than its volume has
      Given a storage class "rigid" that cannot expand
      And an etcd cluster "demo" with:
        """
        size: 1
        backup: {storage: {volumeSize: 1Gi, storageClassName: rigid}}
        """
      And 20 keys are written
      And a backup "nightly" is taken
      And backup.storage.volumeSize is set to 4Gi
      And the condition ResizeBlocked is True with reason ClassCannotExpand
      When the PersistentVolumeClaim "demo-backup" is removed
      Then a Normal event ClaimRestored mentions "demo-backup"
      When backup.storage.volumeSize is set to 1Gi
      And the etcd cluster "copy" with 1 member is restored from backup "nightly"
      Then the cluster becomes ready
      And every key of backup "nightly" is readable on every member

    Scenario: A cluster takes up claims that were deleted while it had no EtcdCluster
      Given an etcd cluster "demo" with 3 members on 1Gi volumes
      And 20 keys are written
      And the cluster is deleted
      And the claim of pod "demo-0" is deleted by mistake
      And the claim of pod "demo-1" is deleted by mistake
      And the condition DeletionBlocked is True, mentioning "hold the live data"
      And the cluster's finalizer is removed by force
      And the cluster is gone
      When the same manifest is applied again
      Then a Normal event VolumeKept mentions "etcd-data-demo-1"
      When every pod is deleted at once
      Then the cluster's volumes are Bound, with the reclaim policy Delete
      And the cluster becomes ready
      And every member has its old identity
      And every acknowledged key is readable on every member

  Rule: Other ways back

    Scenario: An export from before a recovery is applied again
      Given an etcd cluster "demo" with:
        """
        size: 2
        storage: {volumeSize: 1Gi, deletionPolicy: Retain}
        """
      And 20 keys are written
      And every acknowledged key is readable on every member
      And the cluster is exported with kubectl get
      And the volume of pod "demo-1" is wiped
      And the condition QuorumLost is True with reason DataLost
      And "kubectl holdfast recover demo --yes" is run
      And the cluster becomes ready
      And the cluster is deleted
      And the cluster is gone
      When the export is applied
      Then the condition Ready is False with reason DataMissing, mentioning "after a recovery" and "kubectl annotate"
      When the history of pod "demo-0" is named as the one to keep
      Then the cluster becomes ready
      And every acknowledged key is readable on every member

    Scenario: undelete brings back volumes that their class has retained
      Given an etcd cluster "demo" with 1 member on 1Gi volumes of class "retain"
      And 20 keys are written
      And the cluster is deleted
      And the claim of every pod is deleted by mistake
      And the condition DeletionBlocked is True, mentioning "is Released"
      When "kubectl holdfast undelete demo" is run
      Then the command succeeds
      And the cluster becomes ready
      And every acknowledged key is readable on every member

    Scenario Outline: With <size>, an option that breaks writes stops at one member, and its removal rolls out
      Given an etcd cluster "demo" with <size> on 1Gi volumes
      And 20 keys are written
      When etcdOptions is set to [--max-request-bytes=<limit>]
      Then the condition Degraded is True with reason CannotWrite, mentioning "etcdOptions"
      And the condition Ready is False
      And at most 1 of the old pods was replaced
      When etcdOptions is set to null
      Then the cluster becomes ready
      And 5 more keys are written

      Examples:
        | size      | limit |
        | 3 members | 10    |
        | 3 members | 600   |
        | 1 member  | 10    |
