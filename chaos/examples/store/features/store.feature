Feature: A store

  Background:
    Given the objects of "config/samples/store.yaml" are applied
    And status.members of Store "demo" is 2

  Scenario: It shrinks and grows
    Given the file "greeting" on claim "demo-0" is written with "hello"
    When spec.replicas of Store "demo" is set to 1
    Then 1 pod is ready
    When spec.replicas of Store "demo" is set to 2
    Then 2 pods are ready
    And the file "greeting" on claim "demo-0" holds "hello"

  Scenario: It is deleted and created again
    When Store "demo" is deleted
    Then PersistentVolumeClaim "demo-0" is gone
    When the objects of "config/samples/store.yaml" are applied
    Then 2 pods are ready
