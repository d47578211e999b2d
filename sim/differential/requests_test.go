package differential

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/util/workqueue"

	"github.com/holdfast-etcd/holdfast/sim"
	"github.com/holdfast-etcd/holdfast/sim/internal/manifest"
	"github.com/holdfast-etcd/holdfast/sim/internal/realserver"
)

var (
	seed     = flag.Uint64("seed", 1, "the seed of the generated requests; 0 takes a fresh one")
	requests = flag.Int("requests", 2000, "how many requests to generate; 0 sends every one there is")
	only     = flag.String("only", "", "a regular expression for the objects to start from, such as Pod/, or for the suites to run")
)

func TestMain(m *testing.M) {
	realserver.Main()
	m.Run()
}

const namespace = "differential"

// sample is a valid object, and the mutations of it and of its status.
type sample struct {
	*unstructured.Unstructured
	ofObject, ofStatus []mutation
}

func (s sample) name() string { return s.GetKind() + "/" + s.GetName() }

func loadSamples(t *testing.T) (samples []sample) {
	files, err := filepath.Glob("testdata/*.yaml")
	require.NoError(t, err)
	for _, file := range files {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		objects, err := manifest.Parse(content)
		require.NoError(t, err, file)
		for _, obj := range objects {
			s := sample{Unstructured: obj}
			for _, key := range slices.Sorted(maps.Keys(obj.Object)) {
				switch mutations := mutationsOf(obj.Object[key], []any{key}); key {
				case "apiVersion", "kind": // They decide where a request is sent.
				case "status":
					s.ofStatus = mutations
				default:
					s.ofObject = append(s.ofObject, mutations...)
				}
			}
			samples = append(samples, s)
		}
	}
	return samples
}

// request is one dry run. verb is "create", "update" or "status".
type request struct {
	sample
	mutation
	verb string
}

func (r request) String() string { return fmt.Sprintf("%s %s, %v", r.verb, r.name(), r.mutation) }

// requestsOf returns the requests that one mutation leads to. Every mutation is sent as a creation and an update, and
// as a status write if the kind has a status.
func requestsOf(s sample, m mutation) []request {
	// An update finds its object by name, so one with another name would test only the URL.
	if len(m.path) > 0 && m.path[0] == "metadata" && (len(m.path) == 1 || m.path[1] == "name") {
		return []request{{s, m, "create"}}
	}
	all := []request{{s, m, "create"}, {s, m, "update"}}
	if s.ofStatus != nil {
		all = append(all, request{s, m, "status"})
	}
	return all
}

// generate picks each object as often as any other, however many fields it has.
func generate(samples []sample, random *rand.Rand) (all []request) {
	for len(all) < *requests {
		s := samples[random.IntN(len(samples))]
		mutations := s.ofObject
		if s.ofStatus != nil && random.IntN(4) == 0 {
			mutations = s.ofStatus
		}
		all = append(all, requestsOf(s, mutations[random.IntN(len(mutations))])...)
	}
	if *requests > 0 {
		return all[:*requests]
	}
	for _, s := range samples {
		for _, m := range slices.Concat(s.ofObject, s.ofStatus) {
			all = append(all, requestsOf(s, m)...)
		}
	}
	return all
}

// server is an API server that has each sample stored, for updates to start from.
type server struct {
	clients map[string]dynamic.ResourceInterface
}

func newServer(t *testing.T, config *rest.Config, samples []sample) server {
	config.WarningHandler = rest.NoWarnings{}
	ctx, client := t.Context(), dynamic.NewForConfigOrDie(config)
	_, err := kubernetes.NewForConfigOrDie(config).CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, metav1.CreateOptions{})
	require.NoError(t, err)
	s := server{clients: map[string]dynamic.ResourceInterface{}}
	for _, sample := range samples {
		var mapping *meta.RESTMapping
		// A custom kind is served a moment after its CRD has been written.
		require.NoError(t, wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
			groups, err := restmapper.GetAPIGroupResources(discovery.NewDiscoveryClientForConfigOrDie(config))
			mapping, _ = restmapper.NewDiscoveryRESTMapper(groups).RESTMapping(sample.GroupVersionKind().GroupKind(), sample.GroupVersionKind().Version)
			return mapping != nil, err
		}), sample.name())
		api := dynamic.ResourceInterface(client.Resource(mapping.Resource))
		if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
			api = client.Resource(mapping.Resource).Namespace(cmp.Or(sample.GetNamespace(), namespace))
		}
		_, err := api.Create(ctx, sample.DeepCopy(), metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict})
		require.NoError(t, err, sample.name())
		s.clients[sample.name()] = api
	}
	return s
}

func (s server) send(ctx context.Context, r request) answer {
	api, obj, dryRun := s.clients[r.name()], r.DeepCopy(), []string{metav1.DryRunAll}
	if r.verb == "create" {
		if renamed, ok := secondNames[r.GetKind()]; ok {
			renamed(obj)
		} else {
			obj.SetName(obj.GetName() + "2")
		}
		r.apply(obj)
		return answerOf(api.Create(ctx, obj, metav1.CreateOptions{DryRun: dryRun}))
	}
	r.apply(obj)
	// A real server's own controllers write to a few kinds, so the version is read afresh, and again after a conflict.
	for {
		stored, err := api.Get(ctx, r.GetName(), metav1.GetOptions{})
		if err != nil {
			return answerOf(nil, err)
		}
		obj.SetResourceVersion(stored.GetResourceVersion())
		if r.verb == "update" && r.GetKind() == "Job" {
			keepGeneratedSelector(obj, stored)
		}
		result, err := api.Update(ctx, obj, metav1.UpdateOptions{DryRun: dryRun}, map[string][]string{"status": {"status"}}[r.verb]...)
		if !apierrors.IsConflict(err) {
			return answerOf(result, err)
		}
	}
}

// secondNames renames the objects whose name must match their spec, so that they can be created beside the stored ones.
var secondNames = map[string]func(*unstructured.Unstructured){
	"CustomResourceDefinition": withSecondGroup,
	"APIService":               withSecondGroup,
}

func withSecondGroup(obj *unstructured.Unstructured) {
	obj.SetName(obj.GetName() + "2")
	obj.Object["spec"].(map[string]any)["group"] = obj.Object["spec"].(map[string]any)["group"].(string) + "2"
}

// keepGeneratedSelector gives an update of a Job the selector and labels that its server made, as a client that has
// read the Job would send them.
func keepGeneratedSelector(obj, stored *unstructured.Unstructured) {
	for _, path := range [][]string{{"spec", "selector", "matchLabels"}, {"spec", "template", "metadata", "labels"}} {
		generated, _, _ := unstructured.NestedStringMap(stored.Object, path...)
		for key, value := range generated {
			if strings.HasSuffix(key, "controller-uid") || strings.HasSuffix(key, "job-name") {
				_ = unstructured.SetNestedField(obj.Object, value, append(slices.Clone(path), key)...) // It fails if the mutation has spoilt the way there.
			}
		}
	}
}

// TestRequests sends the same requests to the simulator and to kube-apiserver. The two must agree on every valid
// object, and on 99 in 100 of the spoilt ones. The simulator may accept none that kube-apiserver refuses.
func TestRequests(t *testing.T) {
	if *seed == 0 {
		*seed = uint64(rand.Uint32())
	}
	samples := loadSamples(t)
	actual := newServer(t, realserver.Start(t), samples)
	simulated := newServer(t, sim.StartTest(t, sim.Options{Bare: true}).Config(), samples)
	samples = slices.DeleteFunc(samples, func(s sample) bool { return !regexp.MustCompile(*only).MatchString(s.name()) })
	require.NotEmpty(t, samples)

	for _, s := range samples {
		for _, r := range requestsOf(s, mutation{how: "unchanged"}) {
			want := actual.send(t.Context(), r)
			assert.EqualValues(t, http.StatusOK, want.code, "%v: %s", r, want.message)
			if d := difference(want, simulated.send(t.Context(), r)); d != "" {
				t.Errorf("%v: %s", r, d)
			}
		}
	}

	all := generate(samples, rand.New(rand.NewPCG(*seed, 0)))
	differences := make([]string, len(all))
	var refused atomic.Int64
	workqueue.ParallelizeUntil(t.Context(), 4, len(all), func(i int) {
		want, got := actual.send(t.Context(), all[i]), simulated.send(t.Context(), all[i])
		if differences[i] = difference(want, got); want.code != http.StatusOK {
			refused.Add(1)
			assert.NotEqualValues(t, http.StatusOK, got.code, "the simulator accepts %v: %s", all[i], want.message)
		}
	})
	agreed := len(all)
	for i, d := range differences {
		if d != "" {
			agreed--
			t.Logf("%v: %s", all[i], d)
		}
	}
	t.Logf("Seed %d: %d of %d requests agree. They come from %d objects, and kube-apiserver refuses %d of them.", *seed, agreed, len(all), len(samples), refused.Load())
	require.GreaterOrEqual(t, 100*agreed, 99*len(all), "fewer than 99 in 100 agree")
}
