apiVersion: v1
kind: Pod
metadata:
  name: containers
  labels: {app: demo}
  annotations: {example.com/note: text}
  finalizers: [example.com/hold]
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: demo, uid: 0e0c3f6e-0000-4000-8000-000000000001, controller: true}]
spec:
  restartPolicy: OnFailure
  terminationGracePeriodSeconds: 20
  activeDeadlineSeconds: 600
  serviceAccountName: demo
  imagePullSecrets: [{name: registry}]
  volumes: [{name: data, emptyDir: {}}]
  initContainers:
    - {name: init, image: "example.com/init:1", command: [/init], args: [--once]}
    - name: sidecar
      image: example.com/sidecar
      restartPolicy: Always
      startupProbe: {exec: {command: [/ready]}, failureThreshold: 30}
  containers:
    - name: main
      image: example.com/main:1.2
      imagePullPolicy: IfNotPresent
      workingDir: /work
      terminationMessagePolicy: FallbackToLogsOnError
      ports:
        - {name: http, containerPort: 8080, protocol: TCP}
        - {name: dns, containerPort: 53, hostPort: 5353, protocol: UDP}
      env:
        - {name: PLAIN, value: text}
        - {name: IP, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: status.podIP}}}
        - {name: APP, valueFrom: {fieldRef: {fieldPath: "metadata.labels['app']"}}}
        - {name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1m}}}
        - {name: SETTING, valueFrom: {configMapKeyRef: {name: settings, key: a, optional: true}}}
        - {name: PASSWORD, valueFrom: {secretKeyRef: {name: secret, key: password}}}
      envFrom: [{prefix: A_, configMapRef: {name: settings}}, {secretRef: {name: secret}}]
      resources:
        requests: {cpu: 100m, memory: 64Mi, example.com/device: "1"}
        limits: {cpu: "1", memory: 128Mi, example.com/device: "1"}
      resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]
      volumeMounts:
        - {name: data, mountPath: /data, subPath: main, mountPropagation: None}
        - {name: data, mountPath: /own, subPathExpr: $(APP), readOnly: true}
      livenessProbe:
        httpGet: {path: /healthz, port: http, scheme: HTTPS, httpHeaders: [{name: X-Probe, value: live}]}
        initialDelaySeconds: 5
        periodSeconds: 10
        timeoutSeconds: 2
        successThreshold: 1
        terminationGracePeriodSeconds: 5
      readinessProbe: {tcpSocket: {port: 8080}, successThreshold: 2}
      startupProbe: {grpc: {port: 9090}}
      lifecycle:
        postStart: {httpGet: {port: 8080}}
        preStop: {sleep: {seconds: 5}}
      securityContext:
        runAsUser: 1000
        runAsGroup: 1000
        runAsNonRoot: true
        privileged: false
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
        seccompProfile: {type: Localhost, localhostProfile: profiles/main.json}
status:
  phase: Running
  qosClass: Burstable
  podIP: 10.1.0.5
  podIPs: [{ip: 10.1.0.5}]
  hostIP: 10.2.0.1
  hostIPs: [{ip: 10.2.0.1}]
  startTime: "2020-01-01T00:00:00Z"
  conditions: [{type: Ready, status: "True"}, {type: example.com/gate, status: "False", reason: Waiting}]
  containerStatuses: [{name: main, image: "example.com/main:1.2", imageID: id, ready: true, restartCount: 1, state: {running: {}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: volumes}
spec:
  serviceAccountName: demo
  containers: [{name: main, image: example.com/main@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef, volumeMounts: [{name: settings, mountPath: /settings}]}]
  volumes:
    - {name: scratch, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
    - {name: host, hostPath: {path: /var/log, type: Directory}}
    - {name: claim, persistentVolumeClaim: {claimName: data, readOnly: true}}
    - {name: settings, configMap: {name: settings, defaultMode: 288, items: [{key: a, path: dir/a, mode: 256}]}}
    - {name: secret, secret: {secretName: secret, defaultMode: 256, optional: true}}
    - {name: share, nfs: {server: nfs.example.com, path: /exports}}
    - {name: driver, csi: {driver: secrets.example.com, volumeAttributes: {class: a}, nodePublishSecretRef: {name: secret}}}
    - name: facts
      downwardAPI:
        items:
          - {path: labels, fieldRef: {fieldPath: metadata.labels}}
          - {path: memory, resourceFieldRef: {containerName: main, resource: requests.memory, divisor: 1Mi}}
    - name: all
      projected:
        defaultMode: 420
        sources:
          - secret: {name: secret, items: [{key: password, path: password}]}
          - configMap: {name: settings, items: [{key: a, path: a}]}
          - downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}
          - serviceAccountToken: {path: token, audience: vault, expirationSeconds: 7200}
    - name: own
      ephemeral:
        volumeClaimTemplate:
          metadata: {labels: {app: demo}}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: placement, labels: {app: demo, revision: "2"}}
spec:
  containers: [{name: main, image: "main:latest"}]
  hostname: main-0
  subdomain: main
  hostNetwork: false
  shareProcessNamespace: true
  enableServiceLinks: false
  schedulerName: default-scheduler
  priorityClassName: system-cluster-critical
  os: {name: linux}
  dnsPolicy: None
  dnsConfig: {nameservers: [192.0.2.53], searches: [example.com], options: [{name: ndots, value: "2"}]}
  hostAliases: [{ip: 192.0.2.1, hostnames: [db.example.com]}]
  readinessGates: [{conditionType: example.com/gate}]
  nodeSelector: {kubernetes.io/os: linux}
  securityContext:
    runAsUser: 1000
    runAsGroup: 1000
    fsGroup: 2000
    fsGroupChangePolicy: OnRootMismatch
    supplementalGroups: [3000]
    sysctls: [{name: net.core.somaxconn, value: "1024"}]
    seccompProfile: {type: RuntimeDefault}
    appArmorProfile: {type: RuntimeDefault}
  tolerations:
    - {key: dedicated, operator: Equal, value: db, effect: NoSchedule}
    - {key: example.com/lost, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
  topologySpreadConstraints:
    - maxSkew: 1
      minDomains: 3
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: DoNotSchedule
      nodeTaintsPolicy: Honor
      labelSelector: {matchLabels: {app: demo}}
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions: [{key: disk, operator: In, values: [ssd]}]
            matchFields: [{key: metadata.name, operator: NotIn, values: [node-9]}]
      preferredDuringSchedulingIgnoredDuringExecution: [{weight: 10, preference: {matchExpressions: [{key: fast, operator: Exists}]}}]
    podAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 50, podAffinityTerm: {topologyKey: zone, namespaces: [other], labelSelector: {matchLabels: {app: cache}}}}
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - {topologyKey: kubernetes.io/hostname, labelSelector: {matchExpressions: [{key: app, operator: In, values: [demo]}]}}
---
apiVersion: v1
kind: Pod
metadata: {name: gated}
spec:
  schedulingGates: [{name: example.com/quota}]
  nodeSelector: {disk: ssd}
  hostNetwork: true
  initContainers: [{name: sidecar, image: sidecar, restartPolicy: Always}]
  containers: [{name: main, image: main, ports: [{containerPort: 80}], lifecycle: {preStop: {exec: {command: [/stop]}}}}]
