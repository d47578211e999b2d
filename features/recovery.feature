Feature: Lost quorum is reported, and repaired only on request

  Background:
    Given an etcd cluster "demo" with 3 members on 1Gi volumes
    And 50 keys are written
    And every acknowledged key is readable on every member

  @core
  Scenario: Two volumes are lost, and the third rebuilds the cluster
    When the volume of pods "demo-0" and "demo-1" has its database damaged
    Then the condition QuorumLost is True with reason DataLost, mentioning "demo-0, demo-1" and "kubectl holdfast recover demo"
    And the volume of pod "demo-0" lacks "set-aside"
    When "kubectl holdfast recover demo" is run, and answered with "demo"
    Then the command succeeds, saying "Damaged", "rebuilt from demo-2" and "could be lost"
    And the cluster becomes ready
    And every acknowledged key is readable on every member
    And the revision has risen by a billion, and a watch from the old one is told to list again
    And the volume of pod "demo-2" has "set-aside/*before-recovery*/data/member/snap/db"
    And the volume of pod "demo-0" has "set-aside/*/data/member/snap/db"

  Scenario: A recovery that is not confirmed changes nothing
    Given the volume of pods "demo-0" and "demo-1" is wiped
    And the condition QuorumLost is True with reason DataLost
    When "kubectl holdfast recover demo" is run, and answered with "no"
    Then the command fails, saying "not confirmed"
    And the condition QuorumLost is True with reason DataLost
    And the volume of pod "demo-2" lacks "set-aside"

  Scenario: A cluster that has quorum is refused
    When "kubectl holdfast recover demo --yes" is run
    Then the command fails, saying "has not lost quorum"
    And no pod was restarted

  Scenario: Status shows the cluster at a glance
    When "kubectl holdfast status demo" is run
    Then the command succeeds, saying "demo: Ready", "LAG", "of 256Mi" and "etcd-data-demo-2"
    When storage.volumeSize is set to 512Mi
    And the condition ResizeBlocked is True
    And "kubectl holdfast status -o yaml" is run
    Then the command succeeds, saying "quotaBytes: 268435456" and "reason: ShrinkRefused"
