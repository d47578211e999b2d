Feature: What holdfast-chaos fuzz has found

  Scenario: A change of TLS goes on just after a repaired member has got its vote
    Given an etcd cluster "demo" with 3 members on 1Gi volumes
    And 10 keys are written
    When the volume of pod "demo-2" is wiped
    And tls is set to {overlap: 0s}
    Then status gives the encryption as Mutual
    And the cluster becomes ready
    And only "demo-2" has a new identity

  Scenario: A member is lost while the deletion is blocked, and status promises no repair
    Given an etcd cluster "demo" with 3 members on 1Gi volumes
    When the cluster is deleted
    And the condition DeletionBlocked is True, mentioning "is Bound"
    And the volume of pod "demo-0" is wiped
    Then the condition Degraded is True with reason VolumeBlank, mentioning "not repaired"
    And 10 keys are written

  # The promises alone are the check: they must not take a stale Ready for a cluster that serves.
  Scenario: A member is lost for good just before the promises are checked, while status still says Ready
    Given an etcd cluster "demo" with 3 members on 1Gi volumes
    When the cluster is deleted
    And the condition DeletionBlocked is True, mentioning "is Bound"
    And the operator is stopped
    And the volume of pod "demo-0" is wiped
