package migration

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/invariant"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/oldoperator"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
)

// migrationObserver watches what a cluster's users can see of a migration: the older operator's EtcdClusters, and the
// Services and pods of the namespace.
type migrationObserver struct {
	*recorder.Recorder
	cluster string
}

// endpoints holds the Services and the members' pods at one point in time.
type endpoints struct {
	services map[string]*corev1.Service
	pods     map[string]*corev1.Pod
}

func newEndpoints() endpoints {
	return endpoints{map[string]*corev1.Service{}, map[string]*corev1.Pod{}}
}

func (e endpoints) apply(c recorder.Change, cluster string) {
	switch o := c.Object.(type) {
	case *corev1.Service:
		if e.services[o.Name] = o; c.Gone {
			delete(e.services, o.Name)
		}
	case *corev1.Pod:
		if e.pods[o.Name] = o; c.Deleted() || o.Spec.Subdomain != cluster {
			delete(e.pods, o.Name)
		}
	}
}

func (e endpoints) selects(service string, pod *corev1.Pod) bool {
	s := e.services[service]
	return s != nil && labels.SelectorFromSet(s.Spec.Selector).Matches(labels.Set(pod.Labels))
}

func observeMigration(s *scene.Scene, old oldoperator.Cluster) (*migrationObserver, error) {
	o := &migrationObserver{recorder.New(s.Ctx, s.Kube, s.Pace), old.Key.Name}
	objects := &unstructured.UnstructuredList{}
	objects.SetGroupVersionKind(old.API.Kind())
	return o, o.Watch(old.Key.Namespace, &corev1.ServiceList{}, &corev1.PodList{}, objects)
}

// reachable returns the pods that the client Service routes to. While there is no client Service, it returns the ready pods
// of the headless Service.
func (o *migrationObserver) reachable() []string {
	now := newEndpoints()
	for _, service := range recorder.Current[*corev1.Service](o.Recorder) {
		now.apply(recorder.Change{Object: service}, o.cluster)
	}
	for _, pod := range recorder.Current[*corev1.Pod](o.Recorder) {
		now.apply(recorder.Change{Object: pod}, o.cluster)
	}
	service := o.cluster + "-client"
	unreadyToo := now.services[service] != nil && now.services[service].Spec.PublishNotReadyAddresses
	if now.services[service] == nil {
		service = o.cluster
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(now.pods)), func(name string) bool {
		return !unreadyToo && !recorder.Ready(now.pods[name]) || !now.selects(service, now.pods[name])
	})
}

// endpointPods returns the pods that a client of the Service would be sent to. If there is none, it returns a name that no
// pod has, so that the client's call fails.
func (o *migrationObserver) endpointPods() []string {
	if pods := o.reachable(); len(pods) > 0 {
		return pods
	}
	return []string{"no-pod-behind-the-service"}
}

// replay calls visit for each recorded change, with the Services and pods as they were after it. If the watches may
// have missed changes, it visits nothing and returns an inconclusive error.
func (o *migrationObserver) replay(visit func(recorder.Change, endpoints)) error {
	h := o.Sync()
	if len(h.Gaps) > 0 {
		return fmt.Errorf("%w: the record of the migration has a gap: %s", invariant.ErrInconclusive, strings.Join(h.Gaps, "; "))
	}
	then := newEndpoints()
	for _, c := range h.Changes {
		then.apply(c, o.cluster)
		visit(c, then)
	}
	return nil
}
