# A claim for each member that only its own pod can mount, with further fields merged in.
apiVersion: etcd.holdfast.dev/v1alpha1
kind: EtcdCluster
metadata:
  name: claim-template
spec:
  size: 3
  version: v3.7.4
  storage:
    volumeSize: 2Gi
    accessModes: ReadWriteOncePod
    storageClassName: expandable
    volumeClaimTemplate:
      metadata:
        labels:
          backup: nightly
