apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader}
rules: [{apiGroups: [""], resources: [configmaps], resourceNames: [settings], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "demo:manager"}
rules: [{apiGroups: [apps], resources: [deployments], verbs: ["*"]}, {nonResourceURLs: [/metrics], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gathered}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {example.com/gather: "true"}}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: readers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
subjects: [{kind: ServiceAccount, name: demo}, {kind: User, name: someone, apiGroup: rbac.authorization.k8s.io}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: managers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "demo:manager"}
subjects: [{kind: ServiceAccount, name: demo, namespace: differential}, {kind: Group, name: team}]
---
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: client}
spec:
  signerName: example.com/clients
  expirationSeconds: 3600
  usages: [client auth, digital signature]
  request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHT01FSUNBUUF3RHpFTk1Bc0dBMVVFQXd3RVpHVnRiekFxTUFVR0F5dGxjQU1oQU5HTHR3N2FiZE15alVzQwpvbCtaU0Vud0ttZGY2R3FXMkZFN1VtUXU2MmNGb0FBd0JRWURLMlZ3QTBFQTJqb00zNVRKdTRxQ3ozYnNMeERGCmRlZ0c0blpOTVNZVzUzVkJUOS9ENkNMU0dTNHZwSXNsN2FQU1hCNGxpQnVYa1ZOcDRtNlF2WCtZWFl0RlhneGoKQ1E9PQotLS0tLUVORCBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0K
status: {conditions: [{type: Failed, status: "True", reason: Refused}]}
