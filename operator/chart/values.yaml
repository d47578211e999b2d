image:
  # It holds the manager, and the agent that is copied into each member's pod.
  repository: ghcr.io/holdfast-etcd/holdfast
  # Empty, the chart's appVersion.
  tag: ""
# For the manager's pod. Members need their own, in podTemplate.
imagePullSecrets: []

# The namespaces whose clusters the operator serves, and in which it has rights. They must exist. Empty, all.
watchNamespaces: []
# The directories of nodes below which a LocalVolumeSet may have paths. Empty, local volumes are off.
localVolumeRoots: []
# Further flags of the manager, such as --cluster-domain=example.internal.
extraArgs: []

crds:
  # Turn this off for a second release, or if something else installs the CRDs.
  install: true

# One is at work, and the others stand by.
replicas: 1
resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 512Mi}
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""

# These need the CRDs of the Prometheus Operator.
monitoring:
  # PodMonitors for the operator and for the members.
  podMonitors: false
  # A PrometheusRule.
  alerts: false
  # The labels by which your Prometheus selects them.
  labels: {}
