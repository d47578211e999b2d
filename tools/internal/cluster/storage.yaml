# For tests only: the provisioner is privileged, and keeps every volume in memory.
apiVersion: v1
kind: Namespace
metadata: {name: test-provisioner}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: test-provisioner, namespace: test-provisioner}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: test-provisioner}
rules:
  - {apiGroups: [""], resources: [persistentvolumes], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [""], resources: [persistentvolumeclaims, pods], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [persistentvolumeclaims/status], verbs: [update]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [get, list, watch]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: test-provisioner}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: test-provisioner}
subjects: [{kind: ServiceAccount, name: test-provisioner, namespace: test-provisioner}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: test-provisioner, namespace: test-provisioner}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: test-provisioner}}
  template:
    metadata: {labels: {app: test-provisioner}}
    spec:
      serviceAccountName: test-provisioner
      # Tests drain and stop the workers.
      nodeSelector: {node-role.kubernetes.io/control-plane: ""}
      tolerations: [{operator: Exists}]
      containers:
        - name: provisioner
          image: ghcr.io/holdfast-etcd/test-provisioner:dev
          args: [--root=/var/holdfast-volumes]
          securityContext: {privileged: true, runAsUser: 0, runAsGroup: 0}
          volumeMounts: [{name: volumes, mountPath: /var/holdfast-volumes, mountPropagation: Bidirectional}]
      volumes: [{name: volumes, hostPath: {path: /var/holdfast-volumes, type: Directory}}]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: expandable}
provisioner: volumes.sim.holdfast.dev
volumeBindingMode: WaitForFirstConsumer
allowVolumeExpansion: true
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: retain}
provisioner: volumes.sim.holdfast.dev
volumeBindingMode: WaitForFirstConsumer
reclaimPolicy: Retain
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: shared}
provisioner: volumes.sim.holdfast.dev
volumeBindingMode: Immediate
allowVolumeExpansion: true
