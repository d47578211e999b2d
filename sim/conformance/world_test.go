package conformance

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/holdfast-etcd/holdfast/sim"
)

var (
	kubeconfig = flag.String("kubeconfig", "", "run on the cluster that this file names, not on the simulator")
	executable = flag.String("executable", "", "run this build of testprogram as an executable, in Linux namespaces, and not as a Go program")
)

// The cluster that all cases share, and how they wait for it.
var (
	clusterConfig *rest.Config
	waitTimeout   = time.Minute
	pollPeriod    = 10 * time.Millisecond
)

func TestMain(m *testing.M) {
	sim.Main(programs()...)
	// Cases mostly wait, so many more than one for each core can run at once.
	if err := errors.Join(flag.Set("test.parallel", "12"), runCases(m)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runCases(m *testing.M) (err error) {
	flag.Parse()
	if *kubeconfig != "" {
		if clusterConfig, err = clientcmd.BuildConfigFromFlags("", *kubeconfig); err != nil {
			return err
		}
		clusterConfig.QPS, waitTimeout, pollPeriod = -1, 4*time.Minute, 250*time.Millisecond
	} else {
		cluster, startErr := sim.Start(context.Background(), sim.Options{Images: images()})
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, cluster.Stop()) }()
		clusterConfig = cluster.Config()
	}
	clusterConfig.WarningHandler = rest.NoWarnings{}
	m.Run()
	return nil
}

// world is one case's view of the cluster, with a namespace of its own.
type world struct {
	t       *testing.T
	ctx     context.Context
	config  *rest.Config
	client  kubernetes.Interface
	dynamic dynamic.Interface
	ns      string
}

// newWorld makes the case parallel, and deletes its namespace when it ends.
func newWorld(t *testing.T) *world {
	t.Parallel()
	return newFirstWorld(t)
}

// newFirstWorld is for a case that must run before the parallel ones. A real namespace controller takes minutes to work
// through their namespaces, and a case that waits for it would be last in line.
func newFirstWorld(t *testing.T) *world {
	w := &world{t: t, ctx: t.Context(), config: rest.CopyConfig(clusterConfig)}
	w.client, w.dynamic = kubernetes.NewForConfigOrDie(w.config), dynamic.NewForConfigOrDie(w.config)
	namespace, err := w.client.CoreV1().Namespaces().Create(w.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "conformance-"}}, metav1.CreateOptions{})
	require.NoError(t, err)
	w.ns = namespace.Name
	w.deleteLater(w.client.CoreV1().Namespaces().Delete, w.ns)
	w.eventually("the default service account exists", func() error {
		_, err := w.client.CoreV1().ServiceAccounts(w.ns).Get(w.ctx, "default", metav1.GetOptions{})
		return err
	})
	return w
}

// name returns a name for a cluster-scoped object that no other case uses.
func (w *world) name(base string) string { return w.ns + "-" + base }

// deleteLater deletes an object when the case ends, unless it is gone by then.
func (w *world) deleteLater(remove func(context.Context, string, metav1.DeleteOptions) error, name string) {
	w.t.Cleanup(func() {
		if err := remove(context.Background(), name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			w.t.Errorf("deleting %s: %v", name, err)
		}
	})
}

// eventually waits until check returns nil, or fails the case with its last error.
func (w *world) eventually(what string, check func() error) {
	w.t.Helper()
	var last error
	if wait.PollUntilContextTimeout(context.Background(), pollPeriod, waitTimeout, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	}) != nil {
		w.t.Fatalf("waited %v until %s: %v", waitTimeout, what, last)
	}
}

// getter is a typed client of objects of type T.
type getter[T any] interface {
	Get(context.Context, string, metav1.GetOptions) (T, error)
}

// until waits for an object to satisfy a condition, and returns it.
func until[T any](w *world, client getter[T], name, what string, holds func(T) bool) T {
	w.t.Helper()
	var obj T
	w.eventually(name+" "+what, func() (err error) {
		if obj, err = client.Get(w.ctx, name, metav1.GetOptions{}); err == nil && !holds(obj) {
			err = fmt.Errorf("it is %v", obj)
		}
		return err
	})
	return obj
}

// untilGone waits for an object to be removed.
func untilGone[T any](w *world, client getter[T], name string) {
	w.t.Helper()
	w.eventually(name+" is gone", func() error {
		obj, err := client.Get(w.ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil
		}
		return errors.Join(err, fmt.Errorf("it is %v", obj))
	})
}

// result is what a call returned: got(call()).must(t) is its value.
type result[T any] struct {
	value T
	err   error
}

func got[T any](value T, err error) result[T] { return result[T]{value, err} }

func (r result[T]) must(t *testing.T) T {
	t.Helper()
	require.NoError(t, r.err)
	return r.value
}

func (r result[T]) refused(t *testing.T, reason metav1.StatusReason, message string) {
	t.Helper()
	refused(t, r.err, reason, message)
}

// refused checks the reason of an API error, and a part of its message.
func refused(t *testing.T, err error, reason metav1.StatusReason, message string) {
	t.Helper()
	if err == nil || apierrors.ReasonForError(err) != reason || !strings.Contains(err.Error(), message) {
		t.Errorf("got %q: %v\nwant %q: ...%s...", apierrors.ReasonForError(err), err, reason, message)
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}
