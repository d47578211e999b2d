Feature: The cluster rides out faults

  Rule: With a cluster that is ready

    Background:
      Given an etcd cluster "demo" with 3 members on 1Gi volumes of class "expandable"
      And concurrent clients put, get, delete and run transactions
      And the clients have had 15 answers

    Scenario: One member hangs, and then another is evicted
      When pod "demo-1" hangs
      And 300 ms pass
      And the faults end, and the cluster settles
      And pod "demo-2" is evicted if the budget allows
      Then the faults end, and the cluster settles
      And every member has its old identity and its old volume

    @needs-network
    Scenario: Links are cut and delayed
      When pod "demo-0" is cut off from the other members
      Then member "demo-0" is reported as NotServing
      When every fault ends
      And the network splits "demo-0" from "demo-1" and "demo-2"
      And the network splits "demo-1" from "demo-2"
      Then the condition QuorumLost is True with reason MembersDown
      When every fault ends
      And the link from pod "demo-0" to pod "demo-1" is delayed by 20 ms
      And 20 keys are written
      Then the faults end, and the cluster settles
      And no pod was restarted

    @needs-staging
    Scenario: A volume is full for a while
      When the volume of pod "demo-1" is full for a while
      Then member "demo-1" is reported as VolumeFull
      And the faults end, and the cluster settles
      And every member has its old identity and its old volume

    @needs-staging
    Scenario: Two volumes of three are swapped, which is reported as a loss
      When the volumes of pods "demo-0" and "demo-1" are swapped
      Then the faults end, and the cluster settles
      And the condition QuorumLost is True with reason DataLost, mentioning "demo-0, demo-1"
      And the volume of pod "demo-0" lacks "set-aside"

    @needs-node-power
    Scenario: A node is lost and removed
      When the node of pod "demo-1" is lost for good, and removed
      And the members of that node are replaced on request
      Then the faults end, and the cluster settles
      And only "demo-1" has a new identity

    @needs-staging
    Scenario: A resize and a rollout get through an API that misbehaves
      Given some of the operator's writes meet a conflict
      And some of the operator's writes succeed but report a time-out
      When storage.volumeSize is set to 2Gi
      And podTemplate.metadata.labels.team is set to storage
      And the operator is given 5000 ms to make 3 more writes
      And the operator's watches expire
      Then the cluster becomes ready
      When the operator's earlier deletions arrive again
      And some of the operator's requests fail
      And the operator's watches are dropped
      Then the faults end, and the cluster settles
      And every member has its old identity and its old volume

    @needs-staging
    Scenario: An operator that sees nothing restarts nothing
      Given the operator is cut off from the members
      And member "demo-0" is reported as Unreachable
      When podTemplate.metadata.labels.team is set to storage
      Then at most 0 of the old pods were replaced
      When the operator's cache falls behind
      And a second operator works without the Lease
      Then the faults end, and the cluster settles
      And every pod was replaced

    @needs-staging
    Scenario: The cluster is deleted and created again while the operator crashes
      Given storage.deletionPolicy is set to Retain
      And the operator will crash after its write "delete statefulsets" number 1
      When the cluster is deleted
      And the faults end, and the cluster settles
      And the cluster is created again as it last was
      And the operator is given 5000 ms to make 2 more writes
      And the operator crashes
      Then the faults end, and the cluster settles
      And the operator has had 2 crashes
      And every member has its old identity and its old volume

  Rule: With other beginnings

    @needs-staging
    Scenario Outline: Founding waits while provisioning <fault>
      Given time runs 8 times as fast as on a real cluster
      And a step waits at most 100 seconds
      And a fault that finds no target is passed over
      And provisioning <fault>
      When the etcd cluster "demo" is created with:
        """
        {size: 1, storage: {volumeSize: 1Gi}}
        """
      And the leader is killed with SIGKILL
      Then member "demo-0" is reported as ClaimPending
      And the faults end, and the cluster settles

      Examples:
        | fault |
        | hangs |
        | fails |

    @needs-network
    Scenario: A stale name keeps a member's successor from being reached
      Given an etcd cluster "demo" with 3 members on 1Gi volumes
      And the names of pod "demo-1" keep resolving to its present address
      When pod "demo-1" is deleted
      And 20 keys are written
      Then the faults end, and the cluster settles
      And every member has its old identity and its old volume

    @needs-staging
    Scenario: A plan that arrives late founds nothing on a wiped volume
      Given changes to ConfigMaps reach the pods 2000 ms late
      And an etcd cluster "demo" with 1 member on 1Gi volumes
      And 5 keys are written
      When the volume of pod "demo-0" is wiped
      Then the condition QuorumLost is True with reason DataLost
