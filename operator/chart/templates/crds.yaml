{{- /* Helm never upgrades a folder crds/, so these are templates. Deleting a CRD would delete its objects: hence keep. */}}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "manifests/etcd.holdfast.dev_*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
