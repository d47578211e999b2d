apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: holdfast-operator
rules:
  - apiGroups: [etcd.holdfast.dev]
    resources: [etcdclusters, localvolumesets]
    verbs: [get, list, watch, patch]
  - apiGroups: [etcd.holdfast.dev]
    resources: [etcdbackups]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [etcd.holdfast.dev]
    resources: [etcdclusters/status, etcdbackups/status, localvolumesets/status]
    verbs: [patch]
  # To tell an uninstall from a deletion.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [etcdclusters.etcd.holdfast.dev, etcdbackups.etcd.holdfast.dev, localvolumesets.etcd.holdfast.dev]
    verbs: [get]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [""]
    resources: [configmaps, services]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, patch, delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch, create, delete]
  # Only a LocalVolumeSet writes volumes.
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list, watch]
  # For spec.tls and spec.credentialsSecretName. Secrets are read by name, and never listed.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create, update, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: holdfast-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: holdfast-operator}
subjects:
  - {kind: ServiceAccount, name: holdfast-operator, namespace: holdfast-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: holdfast-operator
  namespace: holdfast-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  # Leader election tells of itself through the older API.
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: holdfast-operator
  namespace: holdfast-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: holdfast-operator}
subjects:
  - {kind: ServiceAccount, name: holdfast-operator, namespace: holdfast-system}
