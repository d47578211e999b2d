{{- $documents := list }}
{{- if .Values.monitoring.podMonitors }}
{{- $documents = .Files.Get "manifests/monitors.yaml" | splitList "\n---\n" }}
{{- end }}
{{- if .Values.monitoring.alerts }}
{{- $documents = .Files.Get "manifests/alerts.yaml" | append $documents }}
{{- end }}
{{- range $documents }}
{{- $object := fromYaml . }}
{{- $_ := set $object.metadata "namespace" $.Release.Namespace }}
{{- with $.Values.monitoring.labels }}
{{- $_ := set $object.metadata "labels" . }}
{{- end }}
{{- if and $object.spec.namespaceSelector $.Values.watchNamespaces }}
{{- $_ := set $object.spec "namespaceSelector" (dict "matchNames" $.Values.watchNamespaces) }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}
