@crashpoints @needs-staging
Feature: The operator's main tasks, which holdfast-chaos crashpoints interrupts at each write

  Background:
    Given time runs 4 times as fast as on a real cluster
    And an etcd cluster "demo" with 3 members on 1Gi volumes of class "expandable"
    And 10 keys are written

  @create
  Scenario: Create
    Then every acknowledged key is readable on every member

  @resize
  Scenario: Resize
    When storage.volumeSize is set to 2Gi
    Then the cluster becomes ready
    And status shows that member "demo-2" asks for 2Gi and has 2Gi
    And no pod was restarted

  @scale
  Scenario: Scale
    When the cluster is scaled to 2
    Then the cluster becomes ready
    When the cluster is scaled to 3
    Then the cluster becomes ready
    And only "demo-2" has a new identity

  @repair
  Scenario: Repair
    When the volume of pod "demo-1" has its database damaged
    Then the cluster becomes ready
    And only "demo-1" has a new identity
    And the volume of pod "demo-1" has "set-aside/*/data/member/snap/db"

  @rollout
  Scenario: Rollout
    When podTemplate.metadata.labels.team is set to storage
    Then the cluster becomes ready
    And every pod was replaced
    And every member has its old identity and its old volume

  @move
  Scenario: Move
    When the spec is changed to:
      """
      storage: {storageClassName: standard, changePolicy: Replace}
      """
    Then the cluster becomes ready
    And the cluster has 3 claims of class "standard"

  @delete
  Scenario: Delete
    When storage.deletionPolicy is set to Delete
    And the cluster is deleted
    Then nothing of the cluster is left
    And its volumes are gone

  @backup
  Scenario: Back up
    When backup.storage.volumeSize is set to 1Gi
    And a backup "nightly" is taken
    Then claim "demo-backup" holds 1 snapshot, and nothing partial
    When the backup "nightly" is deleted
    Then claim "demo-backup" holds 0 snapshots, and nothing partial

  @restore
  Scenario: Restore
    When backup.storage.volumeSize is set to 1Gi
    And a backup "nightly" is taken
    And the etcd cluster "copy" with 1 member is restored from backup "nightly"
    And a client writes constantly once it can
    Then the cluster becomes ready
    And status gives the restore as Done
    And a watcher 1 revisions ahead of backup "nightly" is told to list again
