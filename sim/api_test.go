package sim_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/holdfast-etcd/holdfast/sim"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// Behaviour that the simulator's API shares with a real one is tested in package conformance, not here.

func TestEveryBuiltInKindIsStoredAndWatchedInBothEncodings(t *testing.T) {
	cluster, client := startWithClient(t, sim.Options{Disable: sim.AllControllers()})
	_, lists, err := client.Discovery().ServerGroupsAndResources()
	noError(t, err)
	served := map[schema.GroupKind]bool{}
	for _, list := range lists {
		for _, resource := range list.APIResources {
			kind := schema.FromAPIVersionAndKind(list.GroupVersion, resource.Kind)
			if slices.Contains(resource.Verbs, "watch") && scheme.Scheme.Recognizes(kind) {
				served[kind.GroupKind()] = true
				storeAndWatch(t, cluster.Config(), kind, resource, runtime.ContentTypeJSON)
				storeAndWatch(t, cluster.Config(), kind, resource, runtime.ContentTypeProtobuf)
			}
		}
	}
	for kind := range scheme.Scheme.AllKnownTypes() {
		listed := scheme.Scheme.Recognizes(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if listed && !served[kind.GroupKind()] && kind.Group != "extensions" && !strings.HasPrefix(kind.Kind, "API") {
			t.Errorf("%s is not served", kind)
		}
	}
}

// storeAndWatch creates an object with only a name. It may be refused as invalid, but in no other way.
func storeAndWatch(t *testing.T, config *rest.Config, kind schema.GroupVersionKind, resource metav1.APIResource, mediaType string) {
	t.Helper()
	config.GroupVersion, config.APIPath = new(kind.GroupVersion()), map[bool]string{true: "/api", false: "/apis"}[kind.Group == ""]
	config.ContentType, config.AcceptContentTypes = mediaType, mediaType
	config.NegotiatedSerializer, config.WarningHandler = scheme.Codecs.WithoutConversion(), rest.NoWarnings{}
	client, err := rest.RESTClientFor(config)
	noError(t, err)
	request := func(verb string) *rest.Request {
		return client.Verb(verb).NamespaceIfScoped("default", resource.Namespaced).Resource(resource.Name)
	}
	name := "by-" + mediaType[strings.LastIndexAny(mediaType, "./")+1:]
	obj, err := scheme.Scheme.New(kind)
	noError(t, err)
	obj.(metav1.Object).SetName(name)
	if err := request("POST").Body(obj).Do(t.Context()).Error(); err != nil {
		if !apierrors.IsInvalid(err) {
			t.Errorf("creating a %s as %s: %v", kind, mediaType, err)
		}
		return
	}
	watcher, err := request("GET").Param("watch", "true").Param("fieldSelector", "metadata.name="+name).Watch(t.Context())
	noError(t, err)
	defer watcher.Stop()
	if event := <-watcher.ResultChan(); event.Type != watch.Added {
		t.Errorf("watching a %s as %s: got %v", kind, mediaType, event)
	}
	list, err := request("GET").Do(t.Context()).Get()
	if err != nil || meta.LenList(list) == 0 {
		t.Errorf("listing %s as %s: got %v, %v", kind, mediaType, list, err)
	}
}

func TestWatcherThatFallsBehindExpiresAndBlocksNobody(t *testing.T) {
	_, client := startWithClient(t, sim.Options{Disable: sim.AllControllers()})
	ctx, maps := t.Context(), client.CoreV1().ConfigMaps("default")
	for _, name := range []string{"a", "b"} {
		_, err := maps.Create(ctx, newMap(name), metav1.CreateOptions{})
		noError(t, err)
	}
	page, err := maps.List(ctx, metav1.ListOptions{Limit: 1})
	noError(t, err)
	slow, err := maps.Watch(ctx, metav1.ListOptions{ResourceVersion: page.ResourceVersion})
	noError(t, err)
	defer slow.Stop()
	// The large values fill the buffers between the server and the watcher, which reads nothing yet.
	for i := range 2*store.History + 20 {
		value := fmt.Sprint(i)
		if i < 20 {
			value += strings.Repeat("x", 900<<10)
		}
		_, err := maps.Patch(ctx, "a", types.MergePatchType, []byte(`{"data":{"k":"`+value+`"}}`), metav1.PatchOptions{})
		noError(t, err)
	}
	late, err := maps.Watch(ctx, metav1.ListOptions{ResourceVersion: page.ResourceVersion})
	noError(t, err)
	defer late.Stop()
	for name, watcher := range map[string]watch.Interface{"slow": slow, "late": late} {
		var last watch.Event
		for last = range watcher.ResultChan() {
		}
		if err := apierrors.FromObject(last.Object); !apierrors.IsResourceExpired(err) || !strings.Contains(err.Error(), "too old resource version") {
			t.Errorf("the %s watch ended with %s: %v", name, last.Type, err)
		}
	}
	if _, err := maps.List(ctx, metav1.ListOptions{Continue: page.Continue}); !apierrors.IsResourceExpired(err) {
		t.Errorf("continuing an old list: got %v, want Expired", err)
	}
}

func TestQuietWatchGetsBookmarksThatFollowOtherWrites(t *testing.T) {
	_, client := startWithClient(t, sim.Options{Speed: 10000, Disable: sim.AllControllers()})
	watcher, err := client.CoreV1().Secrets("default").Watch(t.Context(), metav1.ListOptions{AllowWatchBookmarks: true, TimeoutSeconds: new(int64(60))})
	noError(t, err)
	defer watcher.Stop()
	written, err := client.CoreV1().ConfigMaps("default").Create(t.Context(), newMap("a"), metav1.CreateOptions{})
	noError(t, err)
	for event := range watcher.ResultChan() {
		if event.Type == watch.Bookmark && event.Object.(*corev1.Secret).ResourceVersion == written.ResourceVersion {
			return
		}
	}
	t.Error("no bookmark had the version of the last write")
}

func TestCallsThatAreNotSimulatedOrMalformedAreRefusedByName(t *testing.T) {
	_, client := startWithClient(t, sim.Options{CRDPaths: []string{"testdata"}})
	const maps, json = "/api/v1/namespaces/default/configmaps", runtime.ContentTypeJSON
	const gadgets = "/apis/example.com/v1/namespaces/default/gadgets"
	for _, c := range []struct{ method, path, contentType, body, want string }{
		{"PUT", "/api/v1/namespaces/default/pods/p/resize", json, "", "not simulated: the subresource pods/resize"},
		{"GET", "/apis/batch/v1beta1/cronjobs", json, "", "not simulated: cronjobs at batch/v1beta1; use batch/v1"},
		{"GET", "/metrics", json, "", "not simulated: the path /metrics"},
		{"GET", "/apis/example.com/v2/gadgets", json, "", "could not find the requested resource"},
		{"POST", "/api/v1/configmaps", json, "{}", "could not find the requested resource"},
		{"POST", maps + "/a", json, "{}", "not supported"},
		{"POST", maps, json, "{", "cannot be handled as a ConfigMap"},
		{"POST", maps, json, `{"data":[]}`, "cannot be handled as a ConfigMap"},
		{"POST", maps, json, `{"kind":"Secret"}`, "do not match the expected"},
		{"POST", maps, json, "{}", "name or generateName is required"},
		{"POST", maps, json, strings.Repeat(" ", 4<<20), "Request entity too large"},
		{"POST", maps, "text/plain", "{}", "unknown format"},
		{"POST", maps, runtime.ContentTypeProtobuf, "nonsense", "protobuf"},
		{"PUT", maps + "/a", json, `{"metadata":{"name":"b"}}`, "does not match the name on the URL"},
		{"PATCH", maps + "/a", string(types.ApplyYAMLPatchType), "{}", "fieldManager: Required value"},
		{"DELETE", maps + "/a", json, "[", "the delete options cannot be read"},
		{"POST", gadgets, json, "null", "do not match the expected"},
		{"POST", gadgets, json, `{"apiVersion":"example.com/v1","kind":"Gadget","metadata":{"labels":3}}`, "cannot be handled as a Gadget"},
	} {
		err := client.Discovery().RESTClient().Verb(c.method).AbsPath(c.path).SetHeader("Content-Type", c.contentType).Body([]byte(c.body)).Do(t.Context()).Error()
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %s: got %v, want %q", c.method, c.path, err, c.want)
		}
	}
}

type warnings []string

func (w *warnings) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	*w = append(*w, text)
}

func TestKindThatNothingActsOnIsStoredWithAWarning(t *testing.T) {
	config := sim.StartTest(t, sim.Options{}).Config()
	var got warnings
	config.WarningHandlerWithContext = &got
	stored := &corev1.ReplicationController{ObjectMeta: metav1.ObjectMeta{Name: "a"}}
	_, err := kubernetes.NewForConfigOrDie(config).CoreV1().ReplicationControllers("default").Create(t.Context(), stored, metav1.CreateOptions{})
	if want := (warnings{"the simulator stores replicationcontrollers, but nothing in it acts on them"}); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
