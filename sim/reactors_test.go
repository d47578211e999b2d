package sim_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clienttesting "k8s.io/client-go/testing"

	"github.com/holdfast-etcd/holdfast/sim"
)

func failWith(err error) clienttesting.ReactionFunc {
	return func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, err }
}

func TestReactorsRunNewestFirstUntilRemoved(t *testing.T) {
	cluster, client := startWithClient(t, sim.Options{})
	create := func() error {
		_, err := client.CoreV1().ConfigMaps("default").Create(t.Context(), newMap("a"), metav1.CreateOptions{})
		return err
	}
	removeOld := cluster.PrependReactor("create", "configmaps", failWith(apierrors.NewServiceUnavailable("old")))
	removeNew := cluster.PrependReactor("*", "configmaps", failWith(errors.New("new")))
	cluster.PrependReactor("create", "secrets", failWith(errors.New("another resource")))
	cluster.PrependUserReactor("somebody", "*", "*", failWith(errors.New("another user")))
	errorHas(t, create(), "new")
	removeNew()
	if err := create(); !apierrors.IsServiceUnavailable(err) {
		t.Errorf("got %v, want the older reactor's status", err)
	}
	removeOld()
	noError(t, create())
}

func TestReactorsSeeTheActionsOfAFakeClientset(t *testing.T) {
	cluster, client := startWithClient(t, sim.Options{})
	seen := make(chan string, 16)
	cluster.PrependUserReactor("admin", "*", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		seen <- fmt.Sprintf("%s %s/%s %T", action.GetVerb(), action.GetResource().Resource, action.GetSubresource(), action)
		return true, nil, errors.New("seen")
	})
	ctx, pods := t.Context(), client.CoreV1().Pods("default")
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "a"}}
	last := func(_ any, err error) error { return err }
	for _, err := range []error{
		last(pods.Create(ctx, pod, metav1.CreateOptions{})),
		last(pods.Get(ctx, "a", metav1.GetOptions{})),
		last(pods.List(ctx, metav1.ListOptions{})),
		last(pods.Watch(ctx, metav1.ListOptions{})),
		last(pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})),
		last(pods.Patch(ctx, "a", types.MergePatchType, []byte("{}"), metav1.PatchOptions{})),
		pods.Delete(ctx, "a", metav1.DeleteOptions{}),
		pods.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}),
	} {
		errorHas(t, err, "seen")
	}
	var got []string
	for range len(seen) {
		got = append(got, <-seen)
	}
	if want := []string{
		"create pods/ testing.CreateActionImpl", "get pods/ testing.GetActionImpl", "list pods/ testing.ListActionImpl",
		"watch pods/ testing.WatchActionImpl", "update pods/status testing.UpdateActionImpl", "patch pods/ testing.PatchActionImpl",
		"delete pods/ testing.DeleteActionImpl", "delete-collection pods/ testing.DeleteCollectionActionImpl",
	}; !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestReactorCanAnswerChangeAndPanic(t *testing.T) {
	cluster, client := startWithClient(t, sim.Options{})
	ctx, maps := t.Context(), client.CoreV1().ConfigMaps("default")
	cluster.PrependReactor("get", "configmaps", func(clienttesting.Action) (bool, runtime.Object, error) { return true, newMap("invented"), nil })
	if m, err := maps.Get(ctx, "a", metav1.GetOptions{}); err != nil || m.Name != "invented" {
		t.Errorf("got %v, %v; want the reactor's object", m, err)
	}
	cluster.PrependReactor("create", "configmaps", func(action clienttesting.Action) (bool, runtime.Object, error) {
		action.(clienttesting.CreateAction).GetObject().(*corev1.ConfigMap).Name = "renamed"
		return false, nil, nil
	})
	if m, err := maps.Create(ctx, newMap("a"), metav1.CreateOptions{}); err != nil || m.Name != "renamed" {
		t.Errorf("got %v, %v; want the reactor's change", m, err)
	}
	cluster.PrependReactor("delete", "configmaps", func(clienttesting.Action) (bool, runtime.Object, error) { panic("oops") })
	errorHas(t, maps.Delete(ctx, "a", metav1.DeleteOptions{}), "panic: oops")
}

func TestBlockedReactorHoldsUpNeitherOthersNorStop(t *testing.T) {
	cluster, client := startWithClient(t, sim.Options{IdleImages: true})
	entered, release := make(chan struct{}), make(chan struct{})
	defer close(release)
	cluster.PrependUserReactor(sim.ReplicaSets.User(), "create", "pods", func(clienttesting.Action) (bool, runtime.Object, error) {
		_, err := client.CoreV1().ConfigMaps("default").Create(context.Background(), newMap("from-inside"), metav1.CreateOptions{})
		if err == nil {
			close(entered)
		}
		<-release
		return false, nil, nil
	})
	noError(t, cluster.Apply(t.Context(), []byte(webDeployment)))
	<-entered
	pods, err := client.CoreV1().Pods("default").List(t.Context(), metav1.ListOptions{})
	if err != nil || len(pods.Items) > 0 {
		t.Errorf("while the creation is blocked: got %v, %v", pods, err)
	}
	noError(t, cluster.Stop())
}

func TestControllersRecoverFromFailedWrites(t *testing.T) {
	cluster, client := startWithClient(t, sim.Options{Images: testImages()})
	// Every other write of the Job controller fails, so each step of its bookkeeping is interrupted.
	turns := make(chan struct{}, 1)
	cluster.PrependUserReactor(sim.Jobs.User(), "*", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		if verb := action.GetVerb(); verb == "get" || verb == "list" || action.GetResource().Resource == "events" {
			return false, nil, nil
		}
		select {
		case turns <- struct{}{}:
			return true, nil, errors.New("injected")
		case <-turns:
			return false, nil, nil
		}
	})
	noError(t, cluster.Apply(t.Context(), []byte(`{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {completions: 3,
		template: {spec: {restartPolicy: Never, containers: [{name: main, image: "`+testImages()[0].Name+`", args: [exit=0]}]}}}}`)))
	waitUntil(t, func() error {
		job, err := client.BatchV1().Jobs("default").Get(t.Context(), "j", metav1.GetOptions{})
		if err == nil && (job.Status.CompletionTime == nil || job.Status.Succeeded != 3) {
			return fmt.Errorf("the status is %+v", job.Status)
		}
		return err
	})
	if pods, err := client.CoreV1().Pods("default").List(t.Context(), metav1.ListOptions{}); err != nil || len(pods.Items) != 3 {
		t.Errorf("got %d pods and %v, want 3", len(pods.Items), err)
	}
}
