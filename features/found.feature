Feature: What holdfast-chaos fuzz has found

  Scenario: A change of TLS goes on just after a repaired member has got its vote
    Given an etcd cluster "demo" with 3 members on 1Gi volumes
    And 10 keys are written
    When the volume of pod "demo-2" is wiped
    And tls is set to {overlap: 0s}
    Then status gives the encryption as Mutual
    And the cluster becomes ready
    And only "demo-2" has a new identity
