Feature: Scaling, pausing and draining

  Background:
    Given an etcd cluster "demo" with 3 members on 1Gi volumes
    And 20 keys are written

  @core
  Scenario: From 3 to 1 to 3, and old data never rejoins
    Given a client writes constantly
    When the cluster is scaled to 1
    Then the cluster becomes ready
    And the cluster has 3 claims
    When the cluster is scaled to 3
    Then the cluster becomes ready
    And only "demo-1" and "demo-2" have new identities
    And the volume of pod "demo-2" has "set-aside/*/data/member/snap/db"
    And no write has failed

  Scenario: A scale-down is reversed halfway, while the old claims terminate
    Given storage.whenScaled is set to Delete
    And a client writes constantly
    When the cluster is scaled to 1
    And a Normal event MemberRemoved mentions "demo-2"
    And the cluster is scaled to 3
    Then the cluster becomes ready
    And no write has failed

  Scenario: whenScaled Delete takes the claim of a departed member
    When the spec is changed to:
      """
      size: 2
      storage: {whenScaled: Delete}
      """
    Then the cluster becomes ready
    And the cluster has 2 claims
    When the cluster is scaled to 3
    Then the cluster becomes ready
    And only "demo-2" has a new identity

  Scenario: Size 0 pauses, and a later size wakes
    Given storage.whenScaled is set to Delete
    When the cluster is scaled to 0
    Then the cluster has 0 pods
    And the condition Ready is False with reason Paused
    And the condition QuorumLost is False
    When the cluster is scaled to 3
    Then the cluster becomes ready
    And every member has its old identity and its old volume

  Scenario: Drains during a scale-up keep quorum
    Given a client writes constantly
    When the cluster is scaled to 5
    And the cluster has 5 pods
    And every pod is evicted as soon as the budget allows
    Then the cluster becomes ready
    And every member has its old identity and its old volume
    And no write has failed

  Scenario: The budget refuses a drain while a member is sick
    When pod "demo-1" is frozen
    Then the budget refuses to let pod "demo-0" be evicted

  @needs-staging
  Scenario: The operator dies after every write of a scale-up and a scale-down
    Given the operator crashes after each of its writes
    When the cluster is scaled to 4
    Then the cluster becomes ready
    When the cluster is scaled to 2
    Then the cluster becomes ready
    And the operator has crashed at least 10 times

  Scenario: With authentication on, status says what the operator lacks
    Given a client turns on authentication
    When the cluster is scaled to 4
    Then the condition Progressing is False with reason CredentialsNeeded, mentioning "credentialsSecretName"
    And the condition QuorumLost has never been True
    And every member has its old identity
    When the root user's credentials are put in the Secret "root"
    And credentialsSecretName is set to root
    Then the cluster becomes ready
    And authentication is still on
