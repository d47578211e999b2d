Feature: A member that loses its data is repaired while quorum holds

  Rule: With claims

    Background:
      Given an etcd cluster "demo" with 3 members on 1Gi volumes
      And 20 keys are written
      And a client writes constantly

    @core
    Scenario: A member's claim and pod are deleted
      When the claim of pod "demo-1" is deleted
      And pod "demo-1" is deleted
      Then the cluster becomes ready
      And only "demo-1" has a new identity
      And no write has failed

    Scenario: The first member's volume comes back blank
      When the volume of pod "demo-0" is wiped
      Then the cluster becomes ready
      And only "demo-0" has a new identity
      And every claim is untouched
      And no write has failed

    Scenario Outline: A volume that <fault> is set aside and rebuilt
      When the volume of pod "demo-1" <fault>
      Then the cluster becomes ready
      And only "demo-1" has a new identity
      And the volume of pod "demo-1" has "set-aside/*/data/member/snap/db"
      And no write has failed

      Examples:
        | fault                               |
        | has its database damaged            |
        | is given another cluster's identity |

    Scenario: A volume is rolled back to an older copy
      Given a copy is taken of the volume of pod "demo-1"
      And 100 more keys are written
      When the volume of pod "demo-1" is rolled back to that copy
      Then the cluster becomes ready
      And every acknowledged key is readable on every member

    @needs-staging
    Scenario: The operator dies after every write of a repair
      Given the operator crashes after each of its writes
      When the volume of pod "demo-2" has its database damaged
      Then the cluster becomes ready
      And only "demo-2" has a new identity
      And the operator has crashed at least 5 times

    @needs-node-power
    Scenario: A member whose node is gone for good is replaced on request
      Given the node of pod "demo-1" loses power
      And member "demo-1" is reported as NodeAway
      When "kubectl holdfast replace demo-1" is run, and answered with "no"
      Then the command fails, saying "not confirmed"
      And every claim is untouched
      When "kubectl holdfast replace demo-0 --yes" is run
      Then the command fails, saying "quorum would be lost"
      When "kubectl holdfast replace demo-1" is run, and answered with "demo-1"
      Then the command succeeds
      And the cluster becomes ready
      And only "demo-1" has a new identity

    Scenario: A healthy member is replaced on request
      When "kubectl holdfast replace demo-2 --yes" is run
      Then the command succeeds, saying "etcd-data-demo-2"
      And the cluster becomes ready
      And only "demo-2" has a new identity
      And no write has failed

  Rule: With no storage

    Background:
      Given an etcd cluster "demo" with 3 members and no storage
      And 20 keys are written

    Scenario: One pod is replaced as a learner
      When pod "demo-0" is deleted
      Then the cluster becomes ready
      And a Normal event LearnerAdded mentions "demo-0"
      And only "demo-0" has a new identity

    Scenario: When all pods go, status says plainly that the data is lost
      When every pod is deleted at once
      Then the condition QuorumLost is True with reason DataLost, mentioning "The data is lost"
      And the condition Ready is False with reason DataLost
