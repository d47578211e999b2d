package cluster

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/metrics"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

var demo = client.ObjectKey{Namespace: "ns", Name: "demo"}

// withCluster returns an API server that holds one new EtcdCluster in plain text.
func withCluster(t *testing.T, intercept interceptor.Funcs) client.Client {
	scheme := runtime.NewScheme()
	require.NoError(t, errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)))
	c := &v1alpha1.EtcdCluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: demo.Namespace, Name: demo.Name, UID: "demo"},
		Spec:       v1alpha1.EtcdClusterSpec{Size: new(int32(3)), Version: "v3.6.1", ImageRepository: "etcd", TLS: &v1alpha1.TLS{Enabled: new(false)}},
	}
	// The reconciler compares its two readers, which takes a pointer.
	return &struct{ client.Client }{fake.NewClientBuilder().WithScheme(scheme).WithObjects(c).WithStatusSubresource(c).
		WithIndex(&corev1.PersistentVolume{}, keptIndex, keptFor).WithInterceptorFuncs(intercept).Build()}
}

func reconcileOnce(t *testing.T, cached client.Client, live client.Reader) {
	t.Helper()
	r := &Reconciler{
		Client: cached, Live: live, Recorder: events.NewFakeRecorder(100), Metrics: metrics.New(),
		Settings: view.Settings{AgentImage: "agent", Domain: "cluster.local", Poll: time.Minute, BusyPoll: time.Second, StallTimeout: time.Minute},
	}
	_, err := r.Reconcile(t.Context(), reconcile.Request{NamespacedName: demo})
	require.NoError(t, err)
}

// recordCreations notes the kind of each object that is created, and fails those of the given kind with the error.
func recordCreations(created *[]string, failing string, failure error) interceptor.Funcs {
	return interceptor.Funcs{Create: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.CreateOption) error {
		kind := reflect.TypeOf(o).Elem().Name()
		if kind == failing {
			return failure
		}
		*created = append(*created, kind)
		return c.Create(ctx, o, options...)
	}}
}

func TestTheStateIsStoredFirstAndARefusalReachesTheStatus(t *testing.T) {
	forbidden := apierrors.NewForbidden(corev1.Resource("any"), "demo", errors.New("exceeded quota"))
	for name, c := range map[string]struct {
		failing     string
		failure     error
		created     []string
		progressing string
	}{
		"nothing fails":              {"", nil, []string{"ConfigMap", "Service", "Service", "PodDisruptionBudget", "StatefulSet"}, reason.Founding},
		"the state is not stored":    {"ConfigMap", errors.New("timeout"), nil, ""},
		"the state is refused":       {"ConfigMap", forbidden, nil, reason.WriteRefused},
		"one chain alone is refused": {"PodDisruptionBudget", forbidden, []string{"ConfigMap", "Service", "Service", "StatefulSet"}, reason.WriteRefused},
	} {
		var created []string
		api, cluster := withCluster(t, recordCreations(&created, c.failing, c.failure)), &v1alpha1.EtcdCluster{}
		reconcileOnce(t, api, api)
		require.NoError(t, api.Get(t.Context(), demo, cluster))
		progress := cmp.Or(meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionProgressing), &metav1.Condition{})
		if !slices.Equal(created, c.created) || progress.Reason != c.progressing || !slices.Contains(cluster.Finalizers, v1alpha1.Finalizer) {
			t.Errorf("%s: created %v, with the finalizers %v and the condition %+v", name, created, cluster.Finalizers, progress)
		}
	}
}

func TestAStaleCacheCausesNoWrite(t *testing.T) {
	var created []string
	cached, live := withCluster(t, recordCreations(&created, "", nil)), withCluster(t, interceptor.Funcs{})
	require.NoError(t, live.Delete(t.Context(), &v1alpha1.EtcdCluster{ObjectMeta: metav1.ObjectMeta{Namespace: demo.Namespace, Name: demo.Name}}))
	if reconcileOnce(t, cached, live); len(created) > 0 {
		t.Errorf("created %v for a cluster that has gone", created)
	}
}

func TestAClaimsDeletionIsNotJudgedByAClusterThatWasReadBeforeItsOwn(t *testing.T) {
	var created []string
	cached := withCluster(t, recordCreations(&created, "", nil))
	live := withCluster(t, interceptor.Funcs{List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
		claims, ok := list.(*corev1.PersistentVolumeClaimList)
		if !ok {
			return c.List(ctx, list, options...)
		}
		// A user deletes the cluster and then its claim, after the reconcile has read the cluster.
		claims.Items = []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Namespace: demo.Namespace, Name: "etcd-data-demo-0", DeletionTimestamp: new(metav1.Now())}}}
		return c.Delete(ctx, &v1alpha1.EtcdCluster{ObjectMeta: metav1.ObjectMeta{Namespace: demo.Namespace, Name: demo.Name}})
	}})
	reconcileOnce(t, cached, live)
	after := &v1alpha1.EtcdCluster{}
	require.NoError(t, cached.Get(t.Context(), demo, after))
	require.Empty(t, created)
	require.Empty(t, after.Status.Conditions)
}
