# A ReadWriteMany claim for each member, as EFS access points need.
apiVersion: etcd.holdfast.dev/v1alpha1
kind: EtcdCluster
metadata:
  name: shared-class
spec:
  size: 3
  version: v3.7.4
  storage:
    volumeSize: 2Gi
    accessModes: ReadWriteMany
    storageClassName: shared
