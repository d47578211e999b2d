apiVersion: apps/v1
kind: Deployment
metadata: {name: demo}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: demo}}
  template:
    metadata: {labels: {app: demo}}
    spec:
      containers: [{name: main, image: example.com/demo, args: [{{ .Values.greeting }}]}]
---
apiVersion: v1
kind: Service
metadata: {name: demo}
spec: {selector: {app: demo}, ports: [{port: 80}]}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: prepare
  annotations: {helm.sh/hook: "pre-install,pre-upgrade,pre-rollback,pre-delete"}
spec:
  backoffLimit: 0
  template:
    {{- if ne .Values.hook "idle" }}
    metadata: {annotations: {sim.holdfast.dev/idle-exit-code: {{ quote .Values.hook }}}}
    {{- end }}
    spec: {restartPolicy: Never, containers: [{name: main, image: example.com/prepare}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: check
  annotations: {helm.sh/hook: test}
spec: {restartPolicy: Never, containers: [{name: main, image: example.com/check}]}
