Feature: Power cuts and failing disks keep the data

  Background:
    Given an etcd cluster "demo" with 3 members on 1Gi volumes
    And concurrent clients put, get, delete and run transactions
    And the clients have had 15 answers

  @needs-node-power
  Scenario: Every node loses power under writes
    When every node loses power
    And the nodes come back
    Then the cluster becomes ready
    And every acknowledged key is readable on every member
    And every member has its old identity and its old volume

  @needs-failing-writes
  Scenario: A member's disk fails for a while
    When writes to the volume of pod "demo-1" fail with EIO
    Then the condition Degraded is True with reason Crashing, mentioning "demo-1"
    When every fault ends
    Then the cluster becomes ready
    And every member has its old identity and its old volume

  @needs-failing-writes
  Scenario: Every disk is out of space for a while
    When writes to the volume of every pod fail with ENOSPC
    Then the condition Degraded is True with reason VolumeFull
    When every fault ends
    Then the cluster becomes ready
    And every acknowledged key is readable on every member
    And every member has its old identity and its old volume
