// Package render makes the Kubernetes objects of a cluster. It reads nothing and decides nothing.
//
// No object has an owner reference: a foreground deletion of the EtcdCluster would delete the object despite any
// finalizer.
package render

import (
	"fmt"
	"maps"
	"net"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
)

// The ports of a member.
const (
	ClientPort = 2379
	PeerPort   = 2380
	ProbePort  = protocol.ProbePort
)

// MaxMembers is the largest size that the CRD admits.
const MaxMembers = 9

// Container is the name of etcd's container.
const Container = "etcd"

// DataVolume is the name of the data's volume in a pod, and of the claim template.
const DataVolume = "etcd-data"

// Names derives the name of every Kubernetes object of a cluster, and its DNS names and URLs.
type Names struct{ Namespace, Name string }

// NamesOf gives the names of a cluster.
func NamesOf(c metav1.Object) Names { return Names{Namespace: c.GetNamespace(), Name: c.GetName()} }

func (n Names) String() string { return n.Namespace + "/" + n.Name }

// Pod returns the name of the pod with this ordinal, which is also the name of its etcd member.
func (n Names) Pod(ordinal int) string { return fmt.Sprintf("%s-%d", n.Name, ordinal) }

// IsPod reports whether name is that of a pod of the cluster's StatefulSet.
func (n Names) IsPod(name string) bool {
	ordinal, err := strconv.Atoi(strings.TrimPrefix(name, n.Name+"-"))
	return err == nil && name == n.Pod(ordinal)
}

// Claim returns the name of a member's own PVC.
func (n Names) Claim(ordinal int) string { return DataVolume + "-" + n.Pod(ordinal) }

// ConfigMapName returns the name of the ConfigMap that holds the cluster's plan and stored state.
func (n Names) ConfigMapName() string { return n.Name + "-plan" }

// ClientService returns the name of the Service for clients.
func (n Names) ClientService() string { return n.Name + "-client" }

// Selector selects the cluster's pods and PVCs.
func (n Names) Selector() map[string]string { return map[string]string{v1alpha1.LabelCluster: n.Name} }

// Owns says whether an object is labelled as this cluster's.
func (n Names) Owns(o metav1.Object) bool { return o.GetLabels()[v1alpha1.LabelCluster] == n.Name }

// Host returns a member's DNS name.
func (n Names) Host(pod, domain string) string {
	return n.qualify(pod+"."+n.Name, domain)
}

// qualify returns the full DNS name of a host in the cluster's namespace. An empty domain is left to the resolver's
// search list, as the CoreOS operator's certificates require.
func (n Names) qualify(host, domain string) string {
	return strings.TrimSuffix(host+"."+n.Namespace+".svc."+domain, ".")
}

// ClientURL returns the URL at which clients reach one member.
func (n Names) ClientURL(scheme, pod, domain string) string {
	return scheme + "://" + Address(n.Host(pod, domain), ClientPort)
}

// PeerURL returns the URL at which the other members reach a member.
func (n Names) PeerURL(scheme, pod, domain string) string {
	return scheme + "://" + Address(n.Host(pod, domain), PeerPort)
}

// Endpoint returns the URL at which clients reach the cluster.
func (n Names) Endpoint(scheme, domain string) string {
	return scheme + "://" + Address(n.qualify(n.ClientService(), domain), ClientPort)
}

// Address joins a name or an IP address of either family with a port.
func Address(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }

func (n Names) labels() map[string]string {
	return map[string]string{
		v1alpha1.LabelCluster:          n.Name,
		"app.kubernetes.io/name":       "etcd",
		"app.kubernetes.io/instance":   n.Name,
		"app.kubernetes.io/managed-by": "holdfast",
	}
}

func (n Names) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: n.Namespace, Name: name, Labels: n.labels()}
}

// overlay merges two maps into a new one. Where both have a key, the second map's value is taken.
func overlay(under, over map[string]string) map[string]string {
	merged := make(map[string]string, len(under)+len(over))
	maps.Copy(merged, under)
	maps.Copy(merged, over)
	return merged
}
