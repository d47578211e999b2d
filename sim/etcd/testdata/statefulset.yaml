apiVersion: v1
kind: Service
metadata: {name: etcd}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: etcd}
  ports: [{name: client, port: 2379}, {name: peer, port: 2380}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: etcd}
spec:
  replicas: 3
  serviceName: etcd
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: etcd}}
  template:
    metadata: {labels: {app: etcd}}
    spec:
      containers:
        - name: etcd
          image: gcr.io/etcd-development/etcd:v3.7.4
          command:
            - etcd
            - --name=$(POD)
            - --data-dir=/var/lib/etcd/data
            - --listen-client-urls=http://0.0.0.0:2379
            - --listen-peer-urls=http://0.0.0.0:2380
            - --listen-metrics-urls=http://0.0.0.0:2381
            - --advertise-client-urls=http://$(POD).$(PEERS):2379
            - --initial-advertise-peer-urls=http://$(POD).$(PEERS):2380
            - --initial-cluster=etcd-0=http://etcd-0.$(PEERS):2380,etcd-1=http://etcd-1.$(PEERS):2380,etcd-2=http://etcd-2.$(PEERS):2380
            - --initial-cluster-state=new
          env:
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: PEERS, value: etcd.default.svc.cluster.local}
          readinessProbe: {httpGet: {path: /readyz, port: 2381}, periodSeconds: 1, failureThreshold: 1}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts: [{name: data, mountPath: /var/lib/etcd}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {storageClassName: expandable, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
