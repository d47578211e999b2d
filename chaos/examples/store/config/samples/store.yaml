apiVersion: example.com/v1
kind: Store
metadata: {name: demo}
spec: {replicas: 2}
