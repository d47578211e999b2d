apiVersion: v1
kind: ServiceAccount
metadata: {name: store-operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: store-operator}
rules:
  - {apiGroups: [example.com], resources: [stores, stores/status, stores/finalizers], verbs: [get, list, watch, update]}
  - {apiGroups: [""], resources: [pods, persistentvolumeclaims], verbs: [get, list, watch, create, delete]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: store-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: store-operator}
subjects: [{kind: ServiceAccount, name: store-operator}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: store-operator}
spec:
  selector: {matchLabels: {app: store-operator}}
  template:
    metadata: {labels: {app: store-operator}}
    spec:
      serviceAccountName: store-operator
      containers: [{name: manager, image: example.com/store-operator, command: [/manager]}]
