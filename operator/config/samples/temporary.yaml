# No storage: each member has an emptyDir, and the data goes with the pods.
apiVersion: etcd.holdfast.dev/v1alpha1
kind: EtcdCluster
metadata:
  name: temporary
spec:
  size: 3
  version: v3.7.4
