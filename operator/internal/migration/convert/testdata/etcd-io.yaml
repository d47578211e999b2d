apiVersion: operator.etcd.io/v1alpha1
kind: EtcdCluster
metadata:
  name: store
  namespace: shop
  labels:
    team: payments
spec:
  size: 5
  version: v3.6.18
  imageRegistry: registry.example.com:5000/mirror/etcd
  etcdOptions:
    - --snapshot-count=5000
    - --log-level
    - warn
    - --enable-pprof
    - --listen-client-urls=http://0.0.0.0:2379
  storageSpec:
    accessModes: ReadWriteOnce
    storageClassName: fast
    volumeSizeRequest: 8Gi
    volumeSizeLimit: 16Gi
  podTemplate:
    metadata:
      labels:
        tier: data
      annotations:
        prometheus.io/scrape: "true"
    spec:
      nodeSelector:
        disk: ssd
      tolerations:
        - key: dedicated
          operator: Exists
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app: store
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  endpoint: "store-0.store:2379"
  enabled: "on"
---
apiVersion: operator.etcd.io/v1alpha1
kind: EtcdCluster
metadata:
  name: shared
spec:
  size: 3
  version: v3.5.21
  storageSpec:
    accessModes: ReadWriteMany
    pvcName: nfs
    volumeSizeRequest: 1Gi
  tls:
    provider: cert-manager
    providerCfg:
      certManagerCfg:
        issuerName: corporate
