# An addition to either installation, for the Prometheus Operator.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: holdfast-system
resources:
  - alerts.yaml
  - monitors.yaml
