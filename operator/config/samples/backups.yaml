# Three members on their own volumes, with a day of hourly backups.
apiVersion: etcd.holdfast.dev/v1alpha1
kind: EtcdCluster
metadata:
  name: demo
spec:
  size: 3
  version: v3.7.4
  storage:
    volumeSize: 8Gi
  backup:
    schedule: "0 * * * *"
    maxBackups: 24
    storage:
      volumeSize: 100Gi
