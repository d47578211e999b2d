Feature: Volumes grow by editing one number

  @core
  Scenario: Growth under constant writes restarts nothing
    Given an etcd cluster "demo" with 3 members on 1Gi volumes of class "expandable"
    And a client writes constantly
    When storage.volumeSize is set to 2Gi
    Then the cluster becomes ready
    And every claim has:
      """
      status: {capacity: {storage: 2Gi}}
      """
    And the StatefulSet has:
      """
      spec: {volumeClaimTemplates: [{spec: {resources: {requests: {storage: 2Gi}}}}]}
      """
    And a Normal event ClaimGrown mentions "etcd-data-demo-2", "1Gi" and "2Gi"
    And no write has failed
    And no pod was restarted
    And every member runs with a quota of 256Mi

  Scenario: A later member gets the new size, and a restart the new quota
    Given an etcd cluster "demo" with 1 member on 1Gi volumes of class "expandable"
    When storage.volumeSize is set to 2Gi
    And the cluster becomes ready
    And every pod is deleted at once
    And the cluster is scaled to 2
    Then the cluster becomes ready
    And status shows that member "demo-1" asks for 2Gi and has 2Gi
    And every member runs with a quota of 768Mi

  Scenario: The same size in other words is no change
    Given an etcd cluster "demo" with 1 member on 1Gi volumes
    When storage.volumeSize is set to 1024Mi
    And storage.storageClassName is set to standard
    Then the cluster becomes ready
    And every claim is untouched
    And no pod was restarted

  @core
  Scenario: A shrink is blocked, and holds back other changes until it is reverted
    Given an etcd cluster "demo" with 3 members on 2Gi volumes of class "expandable"
    When the spec is changed to:
      """
      storage: {volumeSize: 1Gi}
      podTemplate: {metadata: {labels: {team: storage}}}
      """
    Then the condition ResizeBlocked is True with reason ShrinkRefused, mentioning "etcd-data-demo-0", "2Gi" and "1Gi"
    And the condition Progressing is False with reason ResizeBlocked, mentioning "Other changes"
    And every claim is untouched
    And the StatefulSet does not have:
      """
      spec: {template: {metadata: {labels: {team: storage}}}}
      """
    When storage.volumeSize is set to 2Gi
    Then the condition ResizeBlocked is False
    And the cluster becomes ready
    And every pod has:
      """
      metadata: {labels: {team: storage}}
      """

  @core
  Scenario: A class that cannot expand blocks, and both ways out work
    Given a storage class "rigid" that cannot expand
    And an etcd cluster "demo" with 3 members on 1Gi volumes of class "rigid"
    When storage.volumeSize is set to 2Gi
    Then the condition ResizeBlocked is True with reason ClassCannotExpand, mentioning "rigid", "allowVolumeExpansion" and "back to 1Gi"
    When storage.volumeSize is set to 1Gi
    Then the cluster becomes ready
    And every claim is untouched
    When storage.volumeSize is set to 2Gi
    And the condition ResizeBlocked is True
    And the storage class "rigid" is allowed to expand
    Then the cluster becomes ready
    And status shows that member "demo-2" asks for 2Gi and has 2Gi

  Scenario: Repairs and pausing never wait for a blocked resize
    Given an etcd cluster "demo" with 3 members on 1Gi volumes
    And 20 keys are written
    And storage.volumeSize is set to 2Gi
    And the condition ResizeBlocked is True with reason ClassCannotExpand
    When the volume of pod "demo-1" is wiped
    Then the condition Ready has been False with reason WaitingForMembers
    And a Normal event MemberPromoted mentions "demo-1"
    When size is set to 0
    Then the cluster has 0 pods
    When size is set to 3
    Then every acknowledged key is readable on every member

  Scenario: A patch that the API refuses is reported
    Given an etcd cluster "demo" with 1 member on 1Gi volumes of class "expandable"
    And the namespace refuses claims above 2Gi
    When storage.volumeSize is set to 3Gi
    Then the condition ResizeBlocked is True with reason PatchRefused, mentioning "etcd-data-demo-0" and "too large"
    When storage.volumeSize is set to 2Gi
    Then the cluster becomes ready

  @core
  Scenario: The back end fails on the first claim, and a lower request goes through
    Given a storage class "small" whose driver fails above 2Gi
    And an etcd cluster "demo" with 3 members on 1Gi volumes of class "small"
    When storage.volumeSize is set to 4Gi
    Then the condition ResizeBlocked is True with reason ExpansionFailed, mentioning "etcd-data-demo-0", "1Gi" and "4Gi"
    And status shows that member "demo-0" asks for 4Gi and has 1Gi after a failure
    And status shows that member "demo-1" asks for 1Gi and has 1Gi
    And a Warning event ClaimNotGrown mentions "etcd-data-demo-0"
    When storage.volumeSize is set to 2Gi
    Then the cluster becomes ready
    And every claim has:
      """
      status: {capacity: {storage: 2Gi}}
      """

  Scenario: A claim that has grown already is left alone
    Given an etcd cluster "demo" with 3 members on 1Gi volumes of class "expandable"
    And the claim of pod "demo-0" is grown by hand to 4Gi
    When storage.volumeSize is set to 2Gi
    Then the cluster becomes ready
    And status shows that member "demo-0" asks for 4Gi and has 4Gi
    And status shows that member "demo-1" asks for 2Gi and has 2Gi

  Scenario Outline: A driver that <fault> is reported, and going back clears it
    Given a storage class "broken" whose driver <fault>
    And an etcd cluster "demo" with 1 member on 1Gi volumes of class "broken"
    When storage.volumeSize is set to 2Gi
    Then the condition ResizeBlocked is True with reason <reason>, mentioning "etcd-data-demo-0"
    When storage.volumeSize is set to 1Gi
    Then the cluster becomes ready

    Examples:
      | fault         | reason          |
      | never answers | ResizerSilent   |
      | fails         | ExpansionFailed |

  Scenario: A slow driver is waited for
    Given a storage class "slow" whose driver expands slowly
    And an etcd cluster "demo" with 1 member on 1Gi volumes of class "slow"
    When storage.volumeSize is set to 2Gi
    Then the condition Progressing is True with reason Resizing
    And the cluster becomes ready
    And the condition ResizeBlocked has never been True

  Scenario: A driver that expands only detached volumes stops one member at a time
    Given a storage class "offline" whose driver expands only detached volumes
    And an etcd cluster "demo" with 3 members on 1Gi volumes of class "offline"
    And a client writes constantly
    When storage.volumeSize is set to 2Gi
    Then the cluster becomes ready
    And status shows that member "demo-2" asks for 2Gi and has 2Gi
    And the condition ResizeBlocked has never been True
    And every pod was replaced
    And no write has failed
    And every member has its old identity and its old volume

  @needs-staging
  Scenario: The operator dies after every write of a resize
    Given an etcd cluster "demo" with 3 members on 1Gi volumes of class "expandable"
    And 20 keys are written
    And the operator crashes after each of its writes
    When storage.volumeSize is set to 2Gi
    Then the cluster becomes ready
    And the operator has crashed at least 7 times
    And the StatefulSet has:
      """
      spec: {replicas: 3, volumeClaimTemplates: [{spec: {resources: {requests: {storage: 2Gi}}}}]}
      """
    And no pod was restarted

  @core
  Scenario: Full volumes grow while their pods are down
    Given an etcd cluster "demo" with 3 members on 512Mi volumes of class "expandable"
    And 20 keys are written
    When the volume of every pod is filled up
    And every member runs out of room
    And storage.volumeSize is set to 1Gi
    Then the cluster becomes ready
    And every member has its old identity and its old volume
    And 20 more keys are written

  Scenario: NOSPACE is shown, and cleared by growth with quorum kept
    Given an etcd cluster "demo" with 3 members on 512Mi volumes of class "expandable"
    And 20 keys are written
    When large values are written until etcd has no space
    Then the condition Degraded is True with reason NoSpace, mentioning "128Mi" and "raise storage.volumeSize"
    And no pod was restarted
    When storage.volumeSize is set to 1Gi
    Then the cluster becomes ready
    And 20 more keys are written
    And every member has its old identity and its old volume

  Scenario: A claim that the user named is never patched
    Given a shared claim "nfs"
    And an etcd cluster "demo" with:
      """
      size: 1
      storage: {accessModes: ReadWriteMany, claimName: nfs, volumeSize: 1Gi}
      """
    When storage.volumeSize is set to 4Gi
    Then the cluster becomes ready
    And claim "nfs" is Bound, and asks for 2Gi
    And no pod was restarted
