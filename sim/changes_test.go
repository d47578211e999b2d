package sim_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	typedv1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/holdfast-etcd/holdfast/sim"
)

// viewer is a cluster in which the administrator edits a ConfigMap, and the user "viewer" looks at it.
type viewer struct {
	*testing.T
	cluster *sim.Cluster
	user    sim.APIUser
	client  kubernetes.Interface
	maps    typedv1.ConfigMapInterface
}

func newViewer(t *testing.T) viewer {
	cluster := sim.StartTest(t, sim.Options{Bare: true, Manifests: [][]byte{[]byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: m}}")}})
	return viewer{
		T: t, cluster: cluster, user: cluster.APIUser("viewer"),
		client: kubernetes.NewForConfigOrDie(cluster.ConfigForUser("viewer", "system:masters")),
		maps:   kubernetes.NewForConfigOrDie(cluster.Config()).CoreV1().ConfigMaps("default"),
	}
}

func setValue(ctx context.Context, maps typedv1.ConfigMapInterface, value string) error {
	_, err := maps.Patch(ctx, "m", types.MergePatchType, []byte(`{"data":{"k":"`+value+`"}}`), metav1.PatchOptions{})
	return err
}

func (v viewer) set(value string) { require.NoError(v, setValue(v.Context(), v.maps, value)) }

// inform starts an informer, and returns each value that it is told of.
func (v viewer) inform() <-chan string {
	seen := make(chan string, 10)
	factory := informers.NewSharedInformerFactoryWithOptions(v.client, 0, informers.WithNamespace("default"))
	_, err := factory.Core().V1().ConfigMaps().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { seen <- obj.(*corev1.ConfigMap).Data["k"] },
		UpdateFunc: func(_, obj any) { seen <- obj.(*corev1.ConfigMap).Data["k"] },
	})
	require.NoError(v, err)
	factory.Start(v.Context().Done())
	v.Cleanup(factory.Shutdown)
	require.Eventually(v, func() bool { return len(v.user.Watches()) == 1 }, time.Minute, time.Millisecond)
	return seen
}

func TestAnInformerStartsFromTheStaleVersionAndCatchesUp(t *testing.T) {
	for resource, first := range map[string]string{"configmaps": "old", "secrets": "new"} {
		v := newViewer(t)
		var latest sim.Change
		v.cluster.Observe(func(c sim.Change) { latest = c })
		v.set("old")
		require.Equal(t, "admin", latest.User)
		catchUp := v.user.ServeStale(latest.Version, corev1.Resource(resource))
		v.set("new")

		seen := v.inform()
		require.Equal(t, first, <-seen)
		consistent, err := v.client.CoreV1().ConfigMaps("default").List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		require.Equal(t, "new", consistent.Items[0].Data["k"])
		require.Empty(t, seen)
		if catchUp(); first == "old" {
			require.Equal(t, "new", <-seen)
		}
	}
}

func TestAHeldWatchNeverShowsTheStatesInBetween(t *testing.T) {
	v := newViewer(t)
	v.set("first")
	seen := v.inform()
	require.Equal(t, "first", <-seen)
	expire := v.user.HoldWatches(corev1.Resource("configmaps"))
	v.set("missed")
	v.set("last")
	expire()
	require.Equal(t, "last", <-seen)
}

func TestOnlyAWriteThatChangesSomethingCanLoseItsResponse(t *testing.T) {
	v := newViewer(t)
	v.user.OnChange(func(sim.Change) {}, func(c sim.Change) bool { return c.Old != nil && c.Version > 0 })
	own := v.client.CoreV1().ConfigMaps("default")
	require.True(t, apierrors.IsTimeout(setValue(t.Context(), own, "a")))
	require.NoError(t, setValue(t.Context(), own, "a"))
}

func TestADelayedWriteIsJudgedAgain(t *testing.T) {
	v := newViewer(t)
	v.user.OnChange(func(sim.Change) { v.set("overtaken") }, func(sim.Change) bool { return false })
	own := v.client.CoreV1().ConfigMaps("default")
	read, err := own.Get(t.Context(), "m", metav1.GetOptions{})
	require.NoError(t, err)
	read.Data = map[string]string{"k": "late"}
	_, err = own.Update(t.Context(), read, metav1.UpdateOptions{})
	require.True(t, apierrors.IsConflict(err), err)
}
