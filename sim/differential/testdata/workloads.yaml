apiVersion: apps/v1
kind: Deployment
metadata: {name: rolling, labels: {app: demo}, annotations: {note: text}}
spec:
  replicas: 3
  minReadySeconds: 5
  revisionHistoryLimit: 2
  progressDeadlineSeconds: 300
  paused: false
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 25%}}
  selector: {matchLabels: {app: demo}, matchExpressions: [{key: tier, operator: NotIn, values: [cache]}]}
  template:
    metadata: {labels: {app: demo}, annotations: {checksum: abc}}
    spec:
      restartPolicy: Always
      volumes: [{name: settings, configMap: {name: settings, defaultMode: 420}}]
      containers:
        - name: main
          image: main:1
          ports: [{name: http, containerPort: 80, protocol: TCP}]
          resources: {limits: {memory: 1Gi}}
          volumeMounts: [{name: settings, mountPath: /settings}]
          readinessProbe: {httpGet: {port: http}}
          lifecycle: {preStop: {httpGet: {port: 80}}}
status:
  observedGeneration: 1
  replicas: 3
  updatedReplicas: 3
  readyReplicas: 2
  availableReplicas: 2
  unavailableReplicas: 1
  collisionCount: 1
  conditions: [{type: Available, status: "True"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: recreating}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: demo}}
  template: {metadata: {labels: {app: demo}}, spec: {containers: [{name: main, image: main}]}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: members}
spec:
  replicas: 3
  serviceName: members
  podManagementPolicy: Parallel
  minReadySeconds: 5
  revisionHistoryLimit: 3
  ordinals: {start: 1}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Retain}
  selector: {matchLabels: {app: demo}}
  template:
    metadata: {labels: {app: demo}}
    spec:
      volumes: [{name: tls, secret: {secretName: tls}}]
      containers: [{name: main, image: "main:1", volumeMounts: [{name: data, mountPath: /data}, {name: tls, mountPath: /tls}]}]
  volumeClaimTemplates:
    - metadata: {name: data, labels: {app: demo}}
      spec: {accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 1Gi}}}
status: {observedGeneration: 1, replicas: 3, readyReplicas: 2, availableReplicas: 2, currentReplicas: 3, updatedReplicas: 3, currentRevision: members-1}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: manual}
spec:
  updateStrategy: {type: OnDelete}
  selector: {matchLabels: {app: demo}}
  template: {metadata: {labels: {app: demo}}, spec: {containers: [{name: main, image: main}]}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  minReadySeconds: 5
  revisionHistoryLimit: 3
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 10%, maxSurge: 0}}
  selector: {matchLabels: {app: demo}}
  template: {metadata: {labels: {app: demo}}, spec: {tolerations: [{operator: Exists}], containers: [{name: main, image: "main:1"}]}}
status: {observedGeneration: 1, currentNumberScheduled: 3, desiredNumberScheduled: 3, numberMisscheduled: 0, numberReady: 3, numberAvailable: 3}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: copies}
spec:
  replicas: 2
  minReadySeconds: 1
  selector: {matchLabels: {app: demo}}
  template: {metadata: {labels: {app: demo}}, spec: {containers: [{name: main, image: "main:1"}]}}
status: {observedGeneration: 1, replicas: 2, fullyLabeledReplicas: 2, readyReplicas: 2, availableReplicas: 1}
---
apiVersion: apps/v1
kind: ControllerRevision
metadata: {name: members-1}
revision: 1
data: {spec: {replicas: 1}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: plain}
spec:
  completions: 3
  parallelism: 2
  backoffLimit: 4
  activeDeadlineSeconds: 600
  ttlSecondsAfterFinished: 60
  suspend: false
  template: {metadata: {labels: {app: demo}}, spec: {restartPolicy: OnFailure, containers: [{name: main, image: "main:1"}]}}
status:
  startTime: "2020-01-01T00:00:00Z"
  completionTime: "2020-01-01T00:01:00Z"
  active: 0
  succeeded: 3
  failed: 1
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: indexed, labels: {app: demo}}
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 1
  maxFailedIndexes: 2
  suspend: true
  managedBy: example.com/queue
  podReplacementPolicy: Failed
  successPolicy: {rules: [{succeededIndexes: 0-2, succeededCount: 2}]}
  podFailurePolicy:
    rules:
      - {action: FailIndex, onExitCodes: {containerName: main, operator: In, values: [3, 4]}}
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
  template: {spec: {restartPolicy: Never, nodeSelector: {disk: ssd}, containers: [{name: main, image: "main:1"}]}}
status: {active: 2, ready: 1, terminating: 0, succeeded: 1, completedIndexes: "0", failedIndexes: "3"}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec:
  schedule: 0 3 * * MON
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 60
  successfulJobsHistoryLimit: 2
  failedJobsHistoryLimit: 1
  suspend: false
  jobTemplate:
    metadata: {labels: {app: demo}}
    spec: {backoffLimit: 2, template: {spec: {restartPolicy: Never, containers: [{name: main, image: "main:1"}]}}}
status: {lastScheduleTime: "2020-01-01T00:00:00Z", active: [{kind: Job, name: nightly-1}]}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: current}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: rolling}
  minReplicas: 2
  maxReplicas: 5
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}
    - {type: Pods, pods: {metric: {name: requests}, target: {type: AverageValue, averageValue: "10"}}}
    - {type: External, external: {metric: {name: queue}, target: {type: Value, value: "30"}}}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 60, selectPolicy: Min, policies: [{type: Pods, value: 1, periodSeconds: 60}]}
status: {currentReplicas: 2, desiredReplicas: 3}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: first}
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: rolling}, minReplicas: 1, maxReplicas: 5, targetCPUUtilizationPercentage: 70}
status: {currentReplicas: 2, desiredReplicas: 3}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: quorum}
spec: {maxUnavailable: 1, unhealthyPodEvictionPolicy: AlwaysAllow, selector: {matchLabels: {app: demo}}}
status:
  currentHealthy: 3
  desiredHealthy: 2
  disruptionsAllowed: 1
  expectedPods: 3
  conditions: [{type: DisruptionAllowed, status: "True", reason: SufficientPods, message: "", lastTransitionTime: "2020-01-01T00:00:00Z"}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: half}
spec: {minAvailable: 50%, selector: {matchExpressions: [{key: app, operator: Exists}]}}
