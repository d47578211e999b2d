namespace: store-system
resources: [crd.yaml, operator.yaml]
