Feature: What holdfast-chaos has found

  Scenario: A change of TLS goes on just after a repaired member has got its vote
    Given an etcd cluster "demo" with:
      """
      tls: {enabled: false}
      storage: {volumeSize: 1Gi}
      """
    And 10 keys are written
    When the volume of pod "demo-2" is wiped
    And tls is set to {enabled: true, overlap: 0s}
    Then status gives the encryption as Mutual
    And the cluster becomes ready
    And only "demo-2" has a new identity

  Scenario: A member is lost while the deletion is blocked, and is repaired
    Given an etcd cluster "demo" with 3 members on 1Gi volumes
    And 10 keys are written
    When the cluster is deleted
    And the condition DeletionBlocked is True, mentioning "is Bound"
    And the volume of pod "demo-0" is wiped
    Then a Normal event MemberPromoted mentions "demo-0"
    And only "demo-0" has a new identity
    And every acknowledged key is readable on every member
    And every claim is untouched

  # The promises alone are the check: they must not take a stale Ready for a cluster that serves.
  Scenario: A member is lost for good just before the promises are checked, while status still says Ready
    Given an etcd cluster "demo" with 3 members on 1Gi volumes
    When the cluster is deleted
    And the condition DeletionBlocked is True, mentioning "is Bound"
    And the operator is stopped
    And the volume of pod "demo-0" is wiped

  @needs-network
  Scenario: A deletion is awaited after a rollback that the promises do not cover
    Given an etcd cluster "demo" with 3 members on 1Gi volumes
    And a copy is taken of the volume of pod "demo-0"
    When the volume of pod "demo-0" is rolled back to that copy
    And pod "demo-2" is cut off from the other members
    And storage.deletionPolicy is set to Delete
    And the cluster is deleted
    And the faults end, and the cluster settles
    Then the etcd cluster "demo" is created with:
      """
      size: 1
      """

  Scenario: A trial asks nothing more of a cluster that has lost its data
    Given no step follows a loss that the promises do not cover
    And an etcd cluster "demo" with 1 member on 1Gi volumes
    When the volume of pod "demo-0" is wiped
    And the condition QuorumLost is True with reason DataLost
    And the faults end, and the cluster settles
    # This would fail, if it were taken.
    Then 10 keys are written

  @needs-node-power
  Scenario: A second growth is asked for while the first waits for the volume to be mounted anew
    Given a storage class "offline" whose driver expands only detached volumes
    And an etcd cluster "demo" with 3 members on 1Gi volumes of class "offline"
    And 10 keys are written
    # While another member is down, demo-0 may not be stopped.
    And the node of pod "demo-2" loses power
    When storage.volumeSize is set to 2Gi
    And status shows that member "demo-0" asks for 2Gi and has 1Gi after a failure
    And storage.volumeSize is set to 3Gi
    And every fault ends
    Then the cluster becomes ready
    And status shows that member "demo-0" asks for 3Gi and has 3Gi
    And every member has its old identity and its old volume

  @needs-staging @needs-network
  Scenario: A recovery keeps a write that the survivor has acknowledged, and does not know to be committed
    Given time runs 1 times as fast as on a real cluster
    And an etcd cluster "demo" with 1 member on 1Gi volumes
    And the cluster is scaled to 2
    And the cluster becomes ready
    And the link from pod "demo-0" to pod "demo-1" is delayed by 100 ms
    # The second write goes to the leader, which answers before the follower hears of the commit.
    And 1 keys are written
    And 1 more keys are written
    And the network splits "demo-0" from "demo-1"
    When the volume of pod "demo-0" is wiped
    And the condition QuorumLost is True with reason DataLost
    And "kubectl holdfast recover demo --yes" is run
    Then the command succeeds

  Scenario: Claims grow and the backup volume is checked though the data is lost
    Given an etcd cluster "demo" with 1 member on 1Gi volumes
    And the volume of pod "demo-0" is wiped
    And the condition QuorumLost is True with reason DataLost
    When the spec is changed to:
      """
      storage: {volumeSize: 2Gi}
      backup: {storage: {volumeSize: 1Gi}}
      """
    Then the condition QuorumLost is True with reason DataLost

  @needs-host-access
  Scenario: A verification before the first snapshot does not leave the backups under suspicion
    Given an object store
    And an etcd cluster "demo" with 1 member on 1Gi volumes
    And the object store is full
    And the cluster backs up to the object store
    And the condition BackupFailed is True with reason StoreFull
    When "kubectl holdfast backup verify demo {identity}" is run
    Then the command fails, saying "no snapshot"
    When every fault ends
    And the continuous backup has caught up
    Then the condition BackupFailed is False

  @needs-host-access
  Scenario: No client reaches the etcd that prepares a rollback
    Given an object store
    And the etcd cluster "demo" is created with:
      """
      size: 1
      storage: {volumeSize: 1Gi}
      tls: {enabled: false}
      """
    And the cluster backs up to the object store
    And concurrent clients put, get, delete and run transactions
    And the faults end, and the cluster settles
    And the clients have had 15 answers
    And the latest point that status offers is noted as "p1"
    When the cluster is rolled back to the revision of "p1"
    Then the faults end, and the cluster settles

  @needs-staging
  Scenario: A member that was removed just before quorum was lost does not count as a voter
    Given an etcd cluster "demo" with 3 members on 1Gi volumes
    And the operator will crash after its write "etcd MemberRemove" number 1
    When the spec is changed to:
      """
      size: 1
      """
    And the operator has had 1 crash
    And the operator is stopped
    And the volume of pod "demo-0" is wiped
    And the operator is started
    Then the condition QuorumLost is True with reason DataLost

  @needs-host-access
  Scenario: A cluster comes to rest after its earliest backup is erased
    Given an object store
    And the etcd cluster "demo" is created with:
      """
      size: 1
      storage: {volumeSize: 1Gi}
      backup: {continuous: false, objectStore: {{bucket}, encryption: {recipients: [{recipient}]}}}
      """
    And the cluster becomes ready
    And a backup "first" is taken
    And backup.continuous is set to true
    And the continuous backup has caught up
    When the backup "first" is deleted
    Then the object store has nothing of the backup "first"

  @needs-host-access
  Scenario: Backups and repairs go on when the plan and the history's name are lost while every member runs
    Given an object store
    And an etcd cluster "demo" with 3 members on 1Gi volumes
    And the cluster backs up to the object store
    And the continuous backup has caught up
    When the operator is stopped
    And the cluster's annotation "etcd.holdfast.dev/history" is removed
    And the ConfigMap "demo-plan" is removed
    And the operator is started
    And 10 keys are written
    Then the continuous backup has caught up
    When the volume of pod "demo-2" is wiped
    Then the cluster becomes ready
    And only "demo-2" has a new identity

  @needs-node-access @needs-slow-start
  Scenario: A learner whose first start leaves a damaged database is replaced
    Given an etcd cluster "demo" with 1 member on 1Gi volumes
    And 10 keys are written
    And etcd is slow to start in pod "demo-1"
    When the cluster is scaled to 2
    And the first start of etcd in pod "demo-1" leaves a damaged database and no log
    And every fault ends
    Then the cluster becomes ready
    And the volume of pod "demo-1" has "set-aside/*/data/member/snap/db"

  @needs-node-access @needs-staging
  Scenario: A cluster that has lost its data comes to rest after claims are provisioned late
    Given an etcd cluster "demo" with 1 member on 1Gi volumes
    When the volume of pod "demo-0" is wiped
    And the condition QuorumLost is True with reason DataLost
    And provisioning fails
    And the cluster is scaled to 3
    And the operator is given 2000 ms to make 3 more writes
    Then the faults end, and the cluster settles
    And the condition QuorumLost is True with reason DataLost

  @needs-node-access @needs-host-access
  Scenario: Continuous backup catches up when a new chain begins as the authorities are replaced
    Given an object store
    And the etcd cluster "demo" is created with:
      """
      size: 1
      storage: {volumeSize: 1Gi}
      tls: {overlap: 0s}
      """
    And the cluster becomes ready
    And the cluster backs up to the object store
    And the continuous backup has caught up
    And the object store is down
    And 10 keys are written
    And the pod of the continuous backup is killed
    And etcd is compacted if a member answers
    When the Secret "demo-holdfast-ca" is removed
    And the faults end, and the cluster settles
    Then the continuous backup has caught up

  @needs-node-access @needs-staging
  Scenario: A cluster that has lost its data comes to rest after its authorities are replaced
    Given the etcd cluster "demo" is created with:
      """
      size: 2
      storage: {volumeSize: 1Gi}
      auth: {enabled: true}
      """
    And the cluster becomes ready
    And the volumes of pods "demo-0" and "demo-1" are swapped
    And the condition QuorumLost is True with reason DataLost
    When the Secret "demo-holdfast-ca" is removed
    And tls is set to {overlap: 0s, validity: 2000h}
    Then the condition QuorumLost is True with reason DataLost

  @needs-node-access @needs-node-power
  Scenario: Retained data is not taken up while a volume that may hold another history is held up
    Given an etcd cluster "demo" with:
      """
      storage: {volumeSize: 1Gi, deletionPolicy: Retain}
      """
    And 20 keys are written
    And the operator is stopped
    And the volume of pod "demo-2" is given another history
    And the node of pod "demo-2" is cordoned
    And the cluster is deleted
    And the operator is started
    And nothing of the cluster is left but its claims
    When the same manifest is applied again
    Then the condition Progressing is True with reason Adopting, mentioning "may hold a later history"
    When the node is uncordoned
    Then the condition Ready is False with reason SeveralHistories, mentioning "on demo-0, demo-1 (revision"
    When the history of pod "demo-0" is named as the one to keep
    Then the cluster becomes ready
    And every acknowledged key is readable on every member

  # The slow links let the two members that lack the last keys hear from each other first.
  @needs-node-access @needs-network
  Scenario: A rolled-back member and one that is behind do not outvote the member that kept running
    Given an etcd cluster "demo" with 3 members on 1Gi volumes
    And pod "demo-1" is frozen
    And 20 keys are written
    And a copy is taken of the volume of pod "demo-0"
    And 20 more keys are written
    And the links of pod "demo-2" are delayed by 100 ms
    When the volume of pod "demo-0" is rolled back to that copy
    And pod "demo-1" is killed with SIGKILL
    And 1500 ms pass
    And every fault ends
    Then the cluster becomes ready
    And every acknowledged key is readable on every member

  @needs-node-access
  Scenario: A leader whose data differs hands over before it is removed
    Given an etcd cluster "demo" with:
      """
      storage: {volumeSize: 1Gi}
      etcdOptions: [--corrupt-check-time=1s]
      """
    And 20 keys are written
    When a value changes on the volume of the leader alone
    Then a Normal event MemberRemoved mentions "differs"
    And the cluster becomes ready
    And the condition QuorumLost has never been True

  # The backup is later than the last segment by a whole step of latestTime, and the writer lists it while still cut off.
  @needs-host-access @needs-network
  Scenario: A snapshot does not make status offer a time that a gap then takes back
    Given an object store
    And an etcd cluster "demo" with 1 member on 1Gi volumes
    And the cluster backs up to the object store
    And the continuous backup has caught up
    And 10 keys are written
    When the continuous backup is cut off from the members
    And 500 ms pass
    And a backup "late" is taken
    And 4000 ms pass
    And the present moment is noted as "apart"
    And 10 more keys are written
    And every fault ends
    Then the continuous backup has caught up
    And status has a gap in time around "apart"

  Scenario: A cluster has not settled until a user's deleted Secret is replaced
    Given an etcd cluster "demo" with:
      """
      size: 1
      auth: {enabled: true}
      """
    And the user "a" is given the spec {permissions: [{prefix: /a/, access: ReadWrite}]}
    And the user "a" can read "/a/key"
    When the Secret "a-holdfast-user" is removed
    Then the faults end, and the cluster settles
