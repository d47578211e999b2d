// Package oldoperator imitates the older etcd operators that clusters migrate from. It creates the same Kubernetes
// objects as they do, with stock etcd, and shares no code with the migration that it tests.
//
// It differs from them in one way: a cluster is bootstrapped with all its members at once, and never grows.
package oldoperator

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// API is the API group of an older operator.
type API string

// These are the older operators whose CRDs a current Kubernetes can still serve.
const (
	EtcdIO API = "operator.etcd.io"
	CoreOS API = "etcd.database.coreos.com"
)

// repository is the image repository of etcd from which both the simulator and a real cluster can pull.
const repository = "gcr.io/etcd-development/etcd"

// Kind returns the group, version and kind of the older operator's EtcdCluster.
func (a API) Kind() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: string(a), Version: map[API]string{EtcdIO: "v1alpha1", CoreOS: "v1beta2"}[a], Kind: "EtcdCluster"}
}

// Cluster is what a user has asked of an older operator.
type Cluster struct {
	API     API
	Key     client.ObjectKey
	Size    int
	Version string
	// VolumeSize is empty for no storage. SharedClaim is for [EtcdIO], and names a claim that exists.
	VolumeSize, Class, SharedClaim string
	// AsksForTLS is true if the older operator's EtcdCluster asks for TLS. Authority is set only if the members really
	// use TLS.
	AsksForTLS bool
	Authority  *Authority
	// Registry is the image repository, for [EtcdIO] only. It is a flag of that operator, and so does not show in the
	// object.
	Registry string
	// NoShell imitates an etcd image with no shell (3.4.24, 3.5.7 and later) under [CoreOS], whose probes need one.
	// Such pods are never ready, so both Services are set to publish unready addresses, as a user would have done.
	NoShell bool
}

// Check returns an error if the older operator could not run such a cluster.
func (c Cluster) Check() error {
	switch _, err := resource.ParseQuantity(cmp.Or(c.VolumeSize, "0")); {
	case err != nil:
		return fmt.Errorf("the volume size %s: %w", c.VolumeSize, err)
	case c.Size < 1 || c.Size > 7:
		return errors.New("the older operators run 1 to 7 members")
	case c.SharedClaim != "" && c.API != EtcdIO:
		return fmt.Errorf("only %s can use a shared claim", EtcdIO)
	case c.Registry != "" && c.API != EtcdIO:
		return fmt.Errorf("only the operator of %s has a registry", EtcdIO)
	case c.NoShell && c.API != CoreOS:
		return fmt.Errorf("only the pods of %s have probes", CoreOS)
	}
	return nil
}

// Object returns the older operator's EtcdCluster with only its kind, namespace and name.
func (c Cluster) Object() *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(c.API.Kind())
	object.SetNamespace(c.Key.Namespace)
	object.SetName(c.Key.Name)
	return object
}

// Manifest returns the older operator's EtcdCluster as its user would write it.
func (c Cluster) Manifest() *unstructured.Unstructured {
	object := c.Object()
	if c.API == EtcdIO {
		object.Object["spec"] = c.etcdIOSpec()
	} else {
		object.Object["spec"] = c.coreOSSpec()
	}
	return object
}

// Selector selects the cluster's pods.
func (c Cluster) Selector() map[string]string {
	if c.API == EtcdIO {
		return map[string]string{"app": c.Key.Name, "controller": c.Key.Name}
	}
	return map[string]string{"app": "etcd", "etcd_cluster": c.Key.Name}
}

// Host returns the DNS name of the member in the given pod.
func (c Cluster) Host(pod string) string {
	host := fmt.Sprintf("%s.%s.%s.svc", pod, c.Key.Name, c.Key.Namespace)
	if c.API == EtcdIO {
		host += ".cluster.local"
	}
	return host
}

func (c Cluster) url(host string, port int) string {
	return fmt.Sprintf("%s://%s:%d", map[bool]string{false: "http", true: "https"}[c.Authority != nil], host, port)
}

// command returns etcd's command line, with the flags that both operators pass.
func (c Cluster) command(name, host string) []string {
	return []string{
		"/usr/local/bin/etcd", "--name=" + name,
		"--listen-peer-urls=" + c.url("0.0.0.0", 2380), "--listen-client-urls=" + c.url("0.0.0.0", 2379),
		"--initial-advertise-peer-urls=" + c.url(host, 2380), "--advertise-client-urls=" + c.url(host, 2379),
	}
}

// reconciler holds the state of one reconcile by an older operator.
type reconciler struct {
	Cluster
	kube   client.Client
	object *unstructured.Unstructured
	// changes describes what this reconcile has changed.
	changes []string
	// founded names the pods with which this run of the operator bootstrapped the cluster. It is nil if it did not.
	founded []string
}

func (p *reconciler) meta(name string, labels map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: p.Key.Namespace, Name: name, Labels: labels,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(p.object, p.API.Kind())},
	}
}

// ensure creates those of the objects that do not exist. It fails if an existing one should be controlled by the older
// operator's EtcdCluster and is not.
func (p *reconciler) ensure(ctx context.Context, objects ...client.Object) error {
	for _, want := range objects {
		have := want.DeepCopyObject().(client.Object)
		have.SetOwnerReferences(nil)
		err := p.kube.Get(ctx, client.ObjectKeyFromObject(want), have)
		switch {
		case err != nil && client.IgnoreNotFound(err) == nil:
			p.changes = append(p.changes, fmt.Sprintf("created %T %s", want, want.GetName()))
			err = p.kube.Create(ctx, want)
		case err == nil && len(want.GetOwnerReferences()) > 0 && !metav1.IsControlledBy(have, p.object):
			err = fmt.Errorf("%T %s is not controlled by the old object", want, want.GetName())
		}
		if err != nil {
			return err
		}
	}
	return nil
}
