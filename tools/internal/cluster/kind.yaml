kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
{{- range .Roles}}
  - role: {{.}}
    extraMounts: [{hostPath: "{{$.Volumes}}", containerPath: /var/holdfast-volumes, propagation: Bidirectional}]
{{- end}}
kubeadmConfigPatches:
  # A busy host must not cost a controller its lease, and tests make objects faster than the default rates allow.
  - |
    kind: ClusterConfiguration
    controllerManager: {extraArgs: {leader-elect: "false", kube-api-qps: "200", kube-api-burst: "400"}}
    scheduler: {extraArgs: {leader-elect: "false"}}
    etcd: {local: {extraArgs: {unsafe-no-fsync: "true"}}}
{{- if .Offline}}
  # The rest lets a node run without CAP_SYS_RESOURCE, and leaves the host's connection tracking alone.
  - |
    kind: KubeProxyConfiguration
    oomScoreAdj: 0
    conntrack: {maxPerCore: 0, tcpCloseWaitTimeout: 0s, tcpEstablishedTimeout: 0s}
featureGates: {KubeletInUserNamespace: true}
networking: {disableDefaultCNI: true, apiServerPort: {{.Port}}}
{{- end}}
