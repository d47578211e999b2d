// Package legacy names the APIs of the older etcd operators, and holds what the kubectl plugin and the operator tell
// each other while a cluster moves from one of them.
package legacy

import "k8s.io/apimachinery/pkg/runtime/schema"

// API is the API group of an older operator.
type API string

// These are the API groups of the older operators.
const (
	// EtcdIO is that of etcd-io/etcd-operator.
	EtcdIO API = "operator.etcd.io"
	// CoreOS is that of coreos/etcd-operator.
	CoreOS API = "etcd.database.coreos.com"
	// ThirdParty is the ThirdPartyResource of coreos/etcd-operator 0.4, which no supported Kubernetes serves.
	ThirdParty API = "etcd.coreos.com"
)

// Kind returns the kind that the API uses for a cluster. It is the zero value for a group that is none of the three.
func (a API) Kind() schema.GroupVersionKind {
	switch a {
	case EtcdIO:
		return schema.GroupVersionKind{Group: string(a), Version: "v1alpha1", Kind: "EtcdCluster"}
	case CoreOS:
		return schema.GroupVersionKind{Group: string(a), Version: "v1beta2", Kind: "EtcdCluster"}
	case ThirdParty:
		return schema.GroupVersionKind{Group: string(a), Version: "v1beta1", Kind: "Cluster"}
	}
	return schema.GroupVersionKind{}
}

// InPlace says whether the API's pods have the names that this operator's pods would have, so that its members can be
// adopted as they are.
func (a API) InPlace() bool { return a == EtcdIO }

// Selector selects the pods of a cluster that the API's operator runs.
func (a API) Selector(cluster string) map[string]string {
	if a.InPlace() {
		return map[string]string{"app": cluster, "controller": cluster}
	}
	return map[string]string{"app": "etcd", "etcd_cluster": cluster}
}
