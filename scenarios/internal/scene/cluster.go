package scene

import (
	"fmt"
	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/traffic"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"slices"
	"strconv"
	"sync/atomic"
	"time"
)

// ClusterKind is the group, version and kind of an EtcdCluster, for code that handles it as an unstructured object.
var ClusterKind = schema.GroupVersionKind{Group: v1alpha1.GroupVersion.Group, Version: v1alpha1.GroupVersion.Version, Kind: "EtcdCluster"}

// Cluster is one etcd cluster under test. It outlives its EtcdCluster object, which a scenario may delete and create again.
type Cluster struct {
	Key client.ObjectKey
	// Index is the cluster's position in [Scene.Clusters], and also in the recorded history.
	Index int
	// Manifest is the object as it was first applied.
	Manifest client.Object
	// Baseline is the cluster's state when it first became ready, which Gherkin steps call "old", as in "its old
	// volume".
	Baseline Baseline
	// Record records this cluster's member lists and faults.
	Record *recorder.Follower
	// Replaced is true once the scenario has created another cluster with the same namespace and name.
	Replaced bool
	// RestoredAt is when a tool such as Velero began to restore the cluster's objects.
	RestoredAt time.Time
	// CopiedAt holds, for each pod, when the scenario last took a copy of its volume.
	CopiedAt map[string]time.Time

	// Members connects to the etcd members, and Ledger remembers the writes that they have acknowledged.
	Members *traffic.Members
	Ledger  *traffic.Ledger
	// Stream and Workload are the etcd clients that run in the background. Each is nil until a Gherkin step starts it.
	Stream   *traffic.Stream
	Workload *traffic.Workload

	// Obstacle, Reading and Window are what the last check of the operator's guarantees found. Obstacle is the reason
	// of the condition that blocks the cluster, or is empty if the cluster has reached its spec.
	Obstacle string
	Reading  *recorder.Reading
	Window   *recorder.Window

	// Endpoints, if set, chooses the pods that clients may call. The clients of an older operator's cluster know only its Service.
	Endpoints func() []string
	// OnClose, if set, is called when another cluster takes this one's name, and when the scenario ends.
	OnClose func()

	scene *Scene
	// mostPods is the largest number of pods that the cluster has been seen to have.
	mostPods     atomic.Int32
	dialOverride atomic.Pointer[DialOverride]
}

// Baseline is the members, pods and claims of a cluster when it first became ready. Its maps are nil before that.
type Baseline struct {
	View   traffic.View
	Pods   map[string]corev1.Pod
	Claims map[string]corev1.PersistentVolumeClaim
}

// NewCluster starts to track a cluster that the scenario is about to create. It ends the record of any earlier cluster
// with the same key.
func (s *Scene) NewCluster(key client.ObjectKey) *Cluster {
	s.Recorder.Sync()
	for _, earlier := range s.Clusters {
		if earlier.Key == key && !earlier.Replaced {
			earlier.Replaced = true
			earlier.Record.End()
			earlier.close()
		}
	}
	c := &Cluster{scene: s, Key: key, Index: len(s.Clusters), Ledger: &traffic.Ledger{}, CopiedAt: map[string]time.Time{}}
	c.Members = &traffic.Members{Dial: c.dial}
	c.Record = s.Recorder.Follow(key, c.Members)
	s.Clusters = append(s.Clusters, c)
	return c
}

// Inject records that a fault is about to affect a pod. Call it before causing the fault, so that the checks do not
// blame the operator for what follows. For a network isolation, call the returned function when the isolation ends.
func (c *Cluster) Inject(pod string, effect recorder.Effect) (end func()) {
	return c.Record.Inject(recorder.Fault{Pod: pod, Effect: effect, CopiedAt: c.CopiedAt[pod]})
}

// InjectDeletion records a loss of data if a pod that is about to be deleted or evicted keeps its data in a volume that
// goes with it.
func (c *Cluster) InjectDeletion(pod *corev1.Pod) {
	if slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.Name == "etcd-data" && (v.EmptyDir != nil || v.Ephemeral != nil)
	}) {
		c.Inject(pod.Name, recorder.Destroyed)
	}
}

// StopClients stops the clients that run in the background, if there are any.
func (c *Cluster) StopClients() {
	if c.Stream != nil {
		c.Stream.Stop()
	}
	if c.Workload != nil {
		c.Workload.Stop()
	}
}

// Summary returns status.summary of the EtcdCluster, as the recorder last saw it.
func (c *Cluster) Summary() string {
	cluster, _ := c.Record.Latest()
	return cluster.Status.Summary
}

func (c *Cluster) close() {
	c.StopClients()
	if c.OnClose != nil {
		c.OnClose()
	}
	c.Members.Close()
}

// Object returns an EtcdCluster that has only the cluster's name and namespace, for use in a patch or a deletion.
func (c *Cluster) Object() *v1alpha1.EtcdCluster {
	return &v1alpha1.EtcdCluster{ObjectMeta: c.Meta(c.Key.Name)}
}

// Meta returns the metadata for an object of the given name in the cluster's namespace.
func (c *Cluster) Meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: c.Key.Namespace, Name: name}
}

// Selector returns the list options that select the objects which the operator has made for the cluster.
func (c *Cluster) Selector() []client.ListOption {
	return []client.ListOption{client.InNamespace(c.Key.Namespace), client.MatchingLabels{v1alpha1.LabelCluster: c.Key.Name}}
}

// PodNames returns the names that the cluster's pods have at the given size.
func (c *Cluster) PodNames(size int32) []string {
	var names []string
	for ordinal := range size {
		names = append(names, fmt.Sprint(c.Key.Name, "-", ordinal))
	}
	return names
}

// EveryPod returns the pods that a client may call. Unless Endpoints is set, that is every name that a pod of the cluster
// has had, as for a client that was configured with all members.
func (c *Cluster) EveryPod() []string {
	if c.Endpoints != nil {
		return c.Endpoints()
	}
	for _, pod := range c.Record.Pods() {
		ordinal, _ := strconv.ParseInt(pod.Labels[appsv1.PodIndexLabel], 10, 32)
		c.mostPods.Store(max(c.mostPods.Load(), int32(ordinal)+1))
	}
	return c.PodNames(max(1, c.mostPods.Load()))
}
