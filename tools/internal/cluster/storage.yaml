# For tests only: the driver is privileged, and keeps every volume in memory.
apiVersion: v1
kind: Namespace
metadata: {name: test-csi-driver}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: test-csi-driver, namespace: test-csi-driver}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: test-csi-driver}
rules:
  - {apiGroups: [""], resources: [persistentvolumes], verbs: [get, list, watch, create, update, patch, delete]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, watch, update, patch]}
  - {apiGroups: [""], resources: [persistentvolumeclaims/status], verbs: [patch]}
  - {apiGroups: [""], resources: [pods, nodes], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: test-csi-driver}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: test-csi-driver}
subjects: [{kind: ServiceAccount, name: test-csi-driver, namespace: test-csi-driver}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: test-csi-driver, namespace: test-csi-driver}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: test-csi-driver}}
  template:
    metadata: {labels: {app: test-csi-driver}}
    spec:
      serviceAccountName: test-csi-driver
      # Tests drain and stop the workers.
      nodeSelector: {node-role.kubernetes.io/control-plane: ""}
      tolerations: [{operator: Exists}]
      containers:
        - name: controller
          image: ghcr.io/holdfast-etcd/test-csi-driver:dev
          args: [--root=/var/holdfast-volumes]
          securityContext: {privileged: true, runAsUser: 0, runAsGroup: 0}
          volumeMounts:
            - {name: volumes, mountPath: /var/holdfast-volumes, mountPropagation: Bidirectional}
            - {name: sockets, mountPath: /tmp}
      volumes:
        - {name: volumes, hostPath: {path: /var/holdfast-volumes, type: Directory}}
        - {name: sockets, emptyDir: {}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: test-csi-node, namespace: test-csi-driver}
spec:
  updateStrategy: {rollingUpdate: {maxUnavailable: 100%}}
  selector: {matchLabels: {app: test-csi-node}}
  template:
    metadata: {labels: {app: test-csi-node}}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: node
          image: ghcr.io/holdfast-etcd/test-csi-driver:dev
          args: [--root=/var/holdfast-volumes, --node=$(NODE)]
          env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
          securityContext: {privileged: true, runAsUser: 0, runAsGroup: 0}
          volumeMounts:
            - {name: volumes, mountPath: /var/holdfast-volumes, mountPropagation: HostToContainer}
            - {name: kubelet, mountPath: /var/lib/kubelet, mountPropagation: Bidirectional}
      volumes:
        - {name: volumes, hostPath: {path: /var/holdfast-volumes, type: Directory}}
        - {name: kubelet, hostPath: {path: /var/lib/kubelet, type: Directory}}
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: volumes.sim.holdfast.dev}
spec: {attachRequired: false}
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
