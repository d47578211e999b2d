apiVersion: etcd.coreos.com/v1beta1
kind: Cluster
metadata:
  name: early
spec:
  size: 3
  baseImage: registry.example.com/etcd
  version: 3.5.0
  pod:
    pv:
      volumeSizeInMB: 1024
      storageClass: fast
  backup:
    storageType: PersistentVolume
    backupIntervalInSecond: 5400
    maxBackups: 5
    autoDelete: true
    pv:
      volumeSizeInMB: 512
  restore:
    backupClusterName: earlier
  selfHosted: {}
