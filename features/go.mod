module github.com/holdfast-etcd/holdfast/features

go 1.26.0
