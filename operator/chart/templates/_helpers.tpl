{{/* What has no namespace of its own is named for the release's, so that confined releases can stand side by side. */}}
{{- define "holdfast.suffix" -}}
{{- if ne .Release.Namespace "holdfast-system" }}-{{ .Release.Namespace }}{{ end -}}
{{- end }}

{{- define "holdfast.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* Takes the root, the binding's name, its namespace or "", and the role's kind and name. */}}
{{- define "holdfast.binding" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if index . 2 }}RoleBinding{{ else }}ClusterRoleBinding{{ end }}
metadata:
  name: {{ index . 1 }}
  {{- with index . 2 }}
  namespace: {{ quote . }}
  {{- end }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ index . 3 }}, name: {{ index . 4 }}}
subjects:
  - {kind: ServiceAccount, name: holdfast-operator, namespace: {{ quote (first .).Release.Namespace }}}
{{- end }}
