# Confines the operator to the namespace "etcd", which must exist. For your own namespaces, change the flag below, and
# give each a RoleBinding like that in binding.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../config
  - binding.yaml
patches:
  - target: {kind: Deployment, name: holdfast-operator}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --watch-namespace=etcd}
  - patch: |
      $patch: delete
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata: {name: holdfast-operator}
  - patch: |
      $patch: delete
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata: {name: holdfast-operator-local-volumes}
