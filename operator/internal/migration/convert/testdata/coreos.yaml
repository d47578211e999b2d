apiVersion: etcd.database.coreos.com/v1beta2
kind: EtcdCluster
metadata:
  name: vault
  annotations:
    etcd.database.coreos.com/scope: clusterwide
spec:
  size: 3
  version: "3.5.21"
  paused: true
  TLS:
    static:
      member:
        peerSecret: vault-peer
        serverSecret: vault-server
      operatorSecret: vault-client
  pod:
    labels:
      tier: data
    antiAffinity: true
    resources:
      limits:
        memory: 1Gi
    securityContext:
      runAsUser: 9000
    etcdEnv:
      - name: ETCD_AUTO_COMPACTION_RETENTION
        value: "1"
      - name: GOGC
        value: "50"
    persistentVolumeClaimSpec:
      accessModes:
        - ReadWriteOnce
      storageClassName: ""
      selector:
        matchLabels:
          use: etcd
      resources:
        requests:
          storage: 2Gi
    busyboxImage: busybox:1.28.0-glibc
    DNSTimeoutInSecond: 30
    ClusterDomain: .corp.example
