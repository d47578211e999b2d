apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: holdfast-operator
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: holdfast-operator
  podMetricsEndpoints:
    - port: metrics
      # The label "namespace" is the etcd cluster's, and not the operator's.
      honorLabels: true
      relabelings:
        - {action: replace, targetLabel: job, replacement: holdfast-operator}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: holdfast-members
spec:
  namespaceSelector: {any: true}
  selector:
    matchExpressions:
      - {key: etcd.holdfast.dev/cluster, operator: Exists}
  podMetricsEndpoints:
    - port: metrics
      relabelings:
        - {action: replace, targetLabel: etcd_cluster, sourceLabels: [__meta_kubernetes_pod_label_etcd_holdfast_dev_cluster]}
