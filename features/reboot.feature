@restarts
Feature: Restarts keep the data

  Background:
    Given an etcd cluster "demo" with 3 members on 1Gi volumes
    And 100 keys are written

  @core @smoke @reboot
  Scenario: Rebooting every pod keeps the data
    When every pod is deleted at once
    Then the cluster becomes ready
    And every acknowledged key is readable on every member
    And every member has its old identity and its old volume

  @core
  Scenario: One pod is deleted, and the operator leaves its member alone
    When pod "demo-1" is deleted
    Then the cluster becomes ready
    And every member has its old identity and its old volume
    And the StatefulSet has:
      """
      metadata: {generation: 1}
      """

  Scenario: The leader is deleted under writes
    Given a client writes constantly
    When the leader is deleted
    Then the cluster becomes ready
    And no write has failed
    And every member has its old identity and its old volume

  Scenario: The leader is killed under writes
    Given a client writes constantly
    When the leader is killed with SIGKILL
    Then the cluster becomes ready
    And every acknowledged key is readable on every member
    And every member has its old identity and its old volume

  @core
  Scenario: Every member is killed under writes
    Given a client writes constantly
    When every pod is killed with SIGKILL
    Then the cluster becomes ready
    And every acknowledged key is readable on every member
    And every member has its old identity and its old volume

  @core
  Scenario: Every pod stops while the operator is down too
    Given the operator is stopped
    When every pod is deleted at once
    Then every member serves
    And every acknowledged key is readable on every member
    And every pod was replaced
    And every member has its old identity and its old volume

  Scenario: A shutdown leaves every pod in phase Succeeded
    When every pod is left in phase Succeeded
    Then the cluster becomes ready
    And every pod was replaced
    And every member has its old identity and its old volume

  @needs-node-power
  Scenario: A whole node reboots
    When the node of pod "demo-1" loses power
    Then the condition Degraded is True with reason NodeAway, mentioning "demo-1" and "kubectl holdfast replace"
    And 10 more keys are written
    And every claim is untouched
    When the node comes back
    Then the cluster becomes ready
    And every member has its old identity and its old volume

  @needs-slow-start
  Scenario: No probe kills a slow start
    Given etcd is slow to start in pod "demo-1"
    When pod "demo-1" is deleted
    Then pod "demo-1" outlasts its liveness probe, and then finishes starting
    And the cluster becomes ready
    And every member has its old identity and its old volume

  Scenario: The plan is deleted, and is rebuilt from the members
    When the ConfigMap "demo-plan" is removed
    And every pod is deleted at once
    Then the cluster becomes ready
    And every member has its old identity and its old volume

  Scenario: The StatefulSet is deleted, and comes back
    When the StatefulSet "demo" is removed
    And pod "demo-2" is deleted
    Then the cluster becomes ready
    And at most 1 of the old pods was replaced
