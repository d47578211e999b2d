apiVersion: v1
kind: Namespace
metadata:
  name: holdfast-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: holdfast-operator
  namespace: holdfast-system
