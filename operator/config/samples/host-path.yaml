# A directory of the node. The namespace must allow hostPath, and status warns until the pods are pinned to a node.
apiVersion: etcd.holdfast.dev/v1alpha1
kind: EtcdCluster
metadata:
  name: host-path
spec:
  size: 3
  version: v3.7.4
  storage:
    volume:
      hostPath:
        path: /var/lib/holdfast-sample
        type: DirectoryOrCreate
