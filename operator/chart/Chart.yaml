apiVersion: v2
name: holdfast
description: An operator for etcd that keeps its data through restarts, resizes and deletions
type: application
# make dist sets both versions.
version: 0.0.0-dev
appVersion: dev
home: https://github.com/holdfast-etcd/holdfast
keywords: [etcd, operator]
