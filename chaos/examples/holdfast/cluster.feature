Feature: An etcd cluster

  Scenario: It grows, shrinks and reboots
    Given an etcd cluster "demo" with 1 member on 1Gi volumes
    And 20 keys are written
    When size is set to 3
    Then the cluster becomes ready
    When size is set to 1
    Then the cluster becomes ready
    When every pod is deleted at once
    Then the cluster becomes ready
    And every acknowledged key is readable on every member
