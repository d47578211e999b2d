# What the user of `kubectl holdfast migrate` needs. Bind this one with a ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: holdfast-migrate-cluster
rules:
  # The freeze, which goes with its namespace.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [get, create, delete]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  # The rest finds an old operator that still runs, and is not needed with --old-operator-stopped.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
# Bind this one with a RoleBinding, in the namespace of the etcd cluster.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: holdfast-migrate
rules:
  - apiGroups: [etcd.holdfast.dev]
    resources: [etcdclusters]
    verbs: [get, create, update, patch, delete]
  - apiGroups: [operator.etcd.io, etcd.database.coreos.com]
    resources: [etcdclusters]
    verbs: [get, patch, delete]
  # A pod is created only as a dry run, which shows what Pod Security would refuse.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, create, patch, delete]
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, patch, delete]
  - apiGroups: [""]
    resources: [services, persistentvolumeclaims]
    verbs: [list, patch]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, patch]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, list, patch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get]
