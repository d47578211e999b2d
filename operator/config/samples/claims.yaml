# A claim of the default class for each member. This is the mode for most clusters.
apiVersion: etcd.holdfast.dev/v1alpha1
kind: EtcdCluster
metadata:
  name: claims
spec:
  size: 3
  version: v3.7.4
  storage:
    volumeSize: 2Gi
