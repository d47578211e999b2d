// Package bootstrap stores the objects that a real API server makes for itself when it first starts. It writes to the
// store directly, since going through the API would take longer than all the rest of the simulator's start.
package bootstrap

import (
	"context"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/uuid"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// Addresses says where pods and the host reach the API server.
type Addresses struct {
	// Service is the cluster IP of the Service "kubernetes".
	Service netip.Addr
	// Endpoint is what that Service leads to.
	Endpoint netip.AddrPort
}

// Store adds the first objects to an empty store.
func Store(s *store.Store, catalog *kinds.Catalog, at Addresses) {
	add := func(obj store.Object) {
		gvks, _, err := kinds.Scheme().ObjectKinds(obj)
		utilruntime.Must(err)
		obj.GetObjectKind().SetGroupVersionKind(gvks[0])
		r := catalog.ForKind(gvks[0])
		_, err = r.Normalize(obj)
		utilruntime.Must(err)
		r.Strategy("").PrepareForCreate(context.Background(), obj)
		obj.SetUID(uuid.NewUUID())
		obj.SetCreationTimestamp(metav1.Now().Rfc3339Copy())
		s.Swap(r.Storage, nil, obj)
	}
	for _, name := range []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease} {
		add(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	add(&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "system-cluster-critical"}, Value: 2_000_000_000})
	add(&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "system-node-critical"}, Value: 2_000_001_000})
	for _, obj := range slices.Concat(kubernetesService(at), roles(), apiServices(catalog)) {
		add(obj)
	}
}

func kubernetesService(at Addresses) []store.Object {
	named := func(labels map[string]string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "kubernetes", Labels: labels}
	}
	family, port, host := corev1.IPv4Protocol, int32(at.Endpoint.Port()), at.Endpoint.Addr().String()
	if at.Service.Is6() {
		family = corev1.IPv6Protocol
	}
	return []store.Object{
		&corev1.Service{ObjectMeta: named(map[string]string{"component": "apiserver", "provider": "kubernetes"}), Spec: corev1.ServiceSpec{
			ClusterIP: at.Service.String(), ClusterIPs: []string{at.Service.String()},
			IPFamilies: []corev1.IPFamily{family}, IPFamilyPolicy: new(corev1.IPFamilyPolicySingleStack),
			Ports: []corev1.ServicePort{{Name: "https", Port: 443, TargetPort: intstr.FromInt32(port)}},
		}},
		&corev1.Endpoints{ObjectMeta: named(map[string]string{discoveryv1.LabelSkipMirror: "true"}), Subsets: []corev1.EndpointSubset{{
			Addresses: []corev1.EndpointAddress{{IP: host}}, Ports: []corev1.EndpointPort{{Name: "https", Port: port}},
		}}},
		&discoveryv1.EndpointSlice{
			ObjectMeta: named(map[string]string{discoveryv1.LabelServiceName: "kubernetes"}), AddressType: discoveryv1.AddressType(family),
			Endpoints: []discoveryv1.Endpoint{{Addresses: []string{host}, Conditions: discoveryv1.EndpointConditions{Ready: new(true)}}},
			Ports:     []discoveryv1.EndpointPort{{Name: new("https"), Port: &port}},
		},
	}
}

// apiServices returns a local APIService for each built-in group version.
func apiServices(catalog *kinds.Catalog) (all []store.Object) {
	seen := sets.New[schema.GroupVersion]()
	for _, r := range catalog.All() {
		if !seen.Has(r.GroupVersion()) && r.Group != apiregistrationv1.GroupName {
			all = append(all, &apiregistrationv1.APIService{
				ObjectMeta: metav1.ObjectMeta{Name: r.Version + "." + r.Group},
				Spec:       apiregistrationv1.APIServiceSpec{Group: r.Group, Version: r.Version, GroupPriorityMinimum: 17000, VersionPriority: 15},
			})
		}
		seen.Insert(r.GroupVersion())
	}
	return all
}
