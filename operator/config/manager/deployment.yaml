apiVersion: apps/v1
kind: Deployment
metadata:
  name: holdfast-operator
  namespace: holdfast-system
  labels:
    app.kubernetes.io/name: holdfast-operator
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: holdfast-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: holdfast-operator
    spec:
      serviceAccountName: holdfast-operator
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: manager
          image: ghcr.io/holdfast-etcd/holdfast:dev
          command: [/usr/local/bin/holdfast-operator]
          args:
            - --namespace=$(POD_NAMESPACE)
            - --pod=$(POD_NAME)
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            # Most of the heap is the cache, which seldom changes, so Go need not let it double between collections.
            - {name: GOGC, value: "50"}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
