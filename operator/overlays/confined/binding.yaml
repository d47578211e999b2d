apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: holdfast-operator-clusters
  namespace: etcd
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: holdfast-operator}
subjects:
  - {kind: ServiceAccount, name: holdfast-operator, namespace: holdfast-system}
