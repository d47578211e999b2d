apiVersion: v1
kind: ConfigMap
metadata: {name: settings, labels: {app.kubernetes.io/name: demo}, annotations: {note: text}, finalizers: [example.com/hold]}
data: {app.conf: "a = 1"}
binaryData: {blob: AAEC}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: frozen}
immutable: true
data: {a: b}
---
apiVersion: v1
kind: Secret
metadata: {name: secret}
type: Opaque
data: {password: c2VjcmV0}
stringData: {user: demo}
---
apiVersion: v1
kind: Secret
metadata: {name: tls}
type: kubernetes.io/tls
immutable: true
stringData: {tls.crt: certificate, tls.key: key}
---
apiVersion: v1
kind: Secret
metadata: {name: registry}
type: kubernetes.io/dockerconfigjson
stringData: {.dockerconfigjson: '{"auths":{}}'}
---
apiVersion: v1
kind: Secret
metadata: {name: token, annotations: {kubernetes.io/service-account.name: demo}}
type: kubernetes.io/service-account-token
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: demo}
automountServiceAccountToken: false
imagePullSecrets: [{name: registry}]
secrets: [{name: token}]
---
apiVersion: v1
kind: Namespace
metadata: {name: team, labels: {pod-security.kubernetes.io/enforce: baseline}}
spec: {finalizers: [example.com/hold]}
status: {phase: Active}
---
apiVersion: v1
kind: Node
metadata: {name: worker, labels: {disk: ssd}}
spec:
  podCIDR: 10.1.0.0/24
  providerID: cloud://worker
  unschedulable: true
  taints: [{key: dedicated, value: db, effect: NoSchedule}]
status:
  capacity: {cpu: "4", memory: 8Gi}
  addresses: [{type: InternalIP, address: 10.2.0.1}]
  conditions: [{type: Ready, status: "True"}]
---
# These two limit a namespace of their own, so that they do not decide the answers to other requests.
apiVersion: v1
kind: LimitRange
metadata: {name: sizes, namespace: team}
spec:
  limits:
    - {type: Container, min: {cpu: 10m}, max: {cpu: "2"}, default: {cpu: "1"}, defaultRequest: {cpu: 500m}, maxLimitRequestRatio: {cpu: "4"}}
    - {type: PersistentVolumeClaim, max: {storage: 10Gi}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: budget, namespace: team}
spec: {hard: {pods: "10", requests.cpu: "4", count/deployments.apps: "2"}, scopes: [NotTerminating]}
status: {hard: {pods: "10"}, used: {pods: "1"}}
---
apiVersion: v1
kind: Event
metadata: {name: demo.1}
involvedObject: {apiVersion: v1, kind: Pod, namespace: differential, name: containers}
type: Normal
reason: Started
message: It has started.
count: 1
source: {component: demo}
---
apiVersion: events.k8s.io/v1
kind: Event
metadata: {name: demo.2}
eventTime: "2020-01-01T00:00:00.000000Z"
regarding: {apiVersion: v1, kind: Pod, namespace: differential, name: containers}
type: Warning
reason: Failed
action: Start
note: It has failed.
reportingController: example.com/demo
reportingInstance: demo-1
series: {count: 2, lastObservedTime: "2020-01-01T00:00:01.000000Z"}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: leader}
spec: {holderIdentity: demo-1, leaseDurationSeconds: 15, leaseTransitions: 1, renewTime: "2020-01-01T00:00:00.000000Z"}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high}
value: 1000
preemptionPolicy: Never
description: It goes first.
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: isolated}
handler: isolated
overhead: {podFixed: {cpu: 100m}}
scheduling: {nodeSelector: {runtime: isolated}, tolerations: [{key: runtime, operator: Exists}]}
