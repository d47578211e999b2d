# One ReadWriteMany claim of your own, with a directory for each member.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: nfs
spec:
  accessModes: [ReadWriteMany]
  storageClassName: shared
  resources:
    requests:
      storage: 4Gi
---
apiVersion: etcd.holdfast.dev/v1alpha1
kind: EtcdCluster
metadata:
  name: shared-claim
spec:
  size: 3
  version: v3.7.4
  storage:
    accessModes: ReadWriteMany
    claimName: nfs
