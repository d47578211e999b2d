Feature: The operator gives back space that etcd no longer needs

  Scenario: Members are defragmented when it pays
    Given an etcd cluster "demo" with:
      """
      storage: {volumeSize: 1Gi}
      etcdOptions: [--quota-backend-bytes=16777216]
      """
    And 6 MiB of large values are written
    And a client writes constantly
    When the large values are deleted, and the history is compacted
    Then every member's database is smaller than 2 MiB
    And a Normal event Defragmented mentions "demo-0"
    And no write has failed
    And no pod was restarted

  Scenario: A full database takes writes again once its keys are deleted
    Given an etcd cluster "demo" with:
      """
      size: 1
      storage: {volumeSize: 1Gi}
      etcdOptions: [--quota-backend-bytes=4194304]
      """
    And large values are written until etcd has no space
    When the large values are deleted, and the history is compacted
    Then every member's database is smaller than 2 MiB
    And the cluster becomes ready
    And 5 keys are written
