Feature: Founding a cluster

  Scenario: Members prefer different nodes, and status describes them
    Given an etcd cluster "demo" with 3 members on 1Gi volumes
    Then the members run on different nodes
    And status gives the storage as Claims
    And every member runs with a quota of 256Mi
    And a Normal event Ready mentions "Every member"

  Scenario: A single member with the longest name, and a version without its v
    Given an etcd cluster "a-name-of-exactly-forty-characters-in-al" with:
      """
      size: 1
      version: 3.7.4
      storage: {volumeSize: 1Gi}
      """
    And 10 keys are written
    When every pod is deleted at once
    Then the cluster becomes ready

  Scenario: Options and the pod template reach the pods
    Given an etcd cluster "etcd" with:
      """
      size: 1
      etcdOptions: [--quota-backend-bytes=104857600]
      storage: {volumeSize: 1Gi}
      podTemplate:
        metadata:
          labels: {team: storage}
          annotations: {note: "$(left) as typed"}
        spec:
          resources: {requests: {memory: 32Mi}}
          tolerations: [{key: dedicated, operator: Exists}]
          securityContext: {runAsUser: 1234}
          imagePullSecrets: [{name: registry}]
      """
    Then every member runs with a quota of 100Mi
    And every pod has:
      """
      metadata:
        labels: {team: storage}
        annotations: {note: "$(left) as typed"}
      spec:
        containers: [{resources: {requests: {memory: 32Mi}}}]
        tolerations: [{key: dedicated}]
        securityContext: {runAsUser: 1234, fsGroup: 65532}
        imagePullSecrets: [{name: registry}]
      """

  @needs-network
  Scenario: Names appear late, and at different times
    Given the names of pod "demo-1" do not resolve
    And the names of pod "demo-2" do not resolve
    When the etcd cluster "demo" is created with:
      """
      storage: {volumeSize: 1Gi}
      """
    And the cluster has 3 pods
    And the condition Progressing is True with reason WaitingForMembers
    And the names of pod "demo-1" begin to resolve
    And 10 keys are written
    And the names of pod "demo-2" begin to resolve
    Then the cluster becomes ready
    And the condition Progressing has never been True with reason Repairing

  @needs-network
  Scenario: The cluster domain is not cluster.local
    Given the cluster domain is "corp.example"
    And an etcd cluster "demo" with 3 members on 1Gi volumes
    Then 10 keys are written

  @needs-network
  Scenario: Pods have only IPv6 addresses
    Given pods have only IPv6 addresses
    And an etcd cluster "demo" with 3 members on 1Gi volumes
    Then 10 keys are written

  Scenario: A claim stays Pending, and status explains the wait
    Given a storage class "local" that has no provisioner
    And every node has the directory "a"
    When the etcd cluster "demo" is created with:
      """
      storage: {volumeSize: 1Gi, storageClassName: local}
      """
    Then the cluster has 3 pods
    And member "demo-0" is reported as ClaimPending, mentioning "etcd-data-demo-0" and "available persistent volumes"
    When a LocalVolumeSet "disks" of class "local" with policy Delete offers "a" on every node
    Then the cluster becomes ready

  Scenario: A misspelt class can be corrected before any data exists
    When the etcd cluster "demo" is created with:
      """
      size: 1
      storage: {volumeSize: 1Gi, storageClassName: standrad}
      """
    Then member "demo-0" is reported as ClaimPending, mentioning "standrad"
    When storage.storageClassName is set to standard
    Then the cluster becomes ready

  Scenario: A quota demands limits of every container
    Given these objects exist:
      """
      apiVersion: v1
      kind: ResourceQuota
      metadata: {name: limits}
      spec:
        hard: {limits.cpu: "8", limits.memory: 8Gi}
      """
    And an etcd cluster "demo" with:
      """
      size: 1
      podTemplate:
        spec:
          resources: {requests: {cpu: 10m, memory: 32Mi}, limits: {cpu: "1", memory: 512Mi}}
      """
    Then every pod has:
      """
      spec:
        initContainers: [{resources: {limits: {memory: 512Mi}}}]
      """

  Scenario: A pod that the namespace refuses shows in status
    When the etcd cluster "demo" is created with:
      """
      storage: {volume: {hostPath: {path: /never/mounted}}}
      """
    Then the condition Degraded is True with reason PodRefused, mentioning "demo-0" and "PodSecurity"

  Scenario: A name that another object has is reported
    Given these objects exist:
      """
      apiVersion: v1
      kind: Service
      metadata: {name: demo-client}
      spec:
        ports: [{port: 80}]
      """
    When the etcd cluster "demo" is created with:
      """
      size: 1
      """
    Then the condition Ready is False with reason NameTaken, mentioning "Service demo-client"
    When the Service "demo-client" is removed
    Then the cluster becomes ready
