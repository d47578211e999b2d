package survey

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/legacy"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/objects"
)

// migratorOf has loaded an old object with the given spec.
func migratorOf(t *testing.T, api legacy.API, spec string) *objects.Pair {
	old := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte("{metadata: {name: demo}, spec: {size: 1, version: v3.6.18, "+spec+"}}"), &old.Object); err != nil {
		t.Fatal(err)
	}
	old.SetGroupVersionKind(api.Kind())
	return &objects.Pair{Old: old, From: api}
}

func TestTheCopySpeaksWhatTheMembersSpeak(t *testing.T) {
	secrets := &v1alpha1.TLSSecrets{Peer: "p", Server: "s", Client: "c"}
	plain := &v1alpha1.TLS{Enabled: new(false)}
	for _, c := range []struct {
		api    legacy.API
		spec   string
		spoken *v1alpha1.TLSSecrets
		want   *v1alpha1.TLS
		warned bool
	}{
		{legacy.EtcdIO, "", nil, plain, false},
		{legacy.CoreOS, "", nil, plain, false},
		{legacy.EtcdIO, "tls: {provider: auto}", nil, plain, true},
		{legacy.CoreOS, "TLS: {static: {operatorSecret: c}}", nil, plain, true},
		{legacy.EtcdIO, "tls: {provider: auto}", secrets, &v1alpha1.TLS{Secrets: secrets}, false},
	} {
		got, notes, err := Convert(migratorOf(t, c.api, c.spec), legacy.Migration{TLS: c.spoken}, nil)
		if err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(got.Spec.TLS, c.want) || strings.Contains(strings.Join(notes, ""), "plain text") != c.warned {
			t.Errorf("%s with %q: got %+v and the notes %q", c.api, c.spec, got.Spec.TLS, notes)
		}
	}
}

func running(t *testing.T, spec string) Member {
	pod := &corev1.Pod{}
	if err := yaml.UnmarshalStrict([]byte("{metadata: {name: demo-0}, spec: {"+spec+"}}"), pod); err != nil {
		t.Fatal(err)
	}
	return Member{Pod: pod}
}

func TestTheCopyRunsWhatThePodsRun(t *testing.T) {
	const byDefault = "tolerations: [{key: node.kubernetes.io/not-ready, tolerationSeconds: 300}], "
	for _, c := range []struct {
		api              legacy.API
		asked, pod, want string
	}{
		{
			legacy.EtcdIO, "etcdOptions: [--max-request-bytes=10], podTemplate: {spec: {nodeSelector: {disk: ssd}}}",
			byDefault + "containers: [{image: 'registry.example:5000/etcd:v3.5.21@sha256:00', args: [--name, a, --log-level, warn, --data-dir=/a]}]",
			"imageRepository: 'registry.example:5000/etcd', version: v3.5.21, etcdOptions: [--log-level=warn]",
		},
		{
			legacy.CoreOS, "pod: {antiAffinity: true, resources: {limits: {memory: 1Mi}}, etcdEnv: [{name: ETCD_MAX_REQUEST_BYTES, value: '10'}]}",
			"nodeSelector: {disk: ssd}, containers: [{image: 'mirror/etcd:v3.5.9', env: [{name: ETCD_LOG_LEVEL, value: warn}]}]",
			"imageRepository: mirror/etcd, version: v3.5.32, etcdOptions: [--log-level=warn], podTemplate: {spec: {nodeSelector: {disk: ssd}}}",
		},
	} {
		var want v1alpha1.EtcdClusterSpec
		if err := yaml.UnmarshalStrict([]byte("{size: 1, tls: {enabled: false}, "+c.want+"}"), &want); err != nil {
			t.Fatal(err)
		}
		got, _, err := Convert(migratorOf(t, c.api, c.asked), legacy.Migration{}, []Member{running(t, c.pod)})
		if err != nil || !reflect.DeepEqual(got.Spec, want) {
			t.Errorf("%s: got %+v: %v", c.api, got, err)
		}
	}
}

func TestImagesThatTheCopyCannotFollowAreObstacles(t *testing.T) {
	for want, tags := range map[string][]string{
		"restore a snapshot":     {"v3.2.13"},
		"tags begin with a v":    {"3.5.21-0"},
		"let the upgrade finish": {"v3.6.18", "v3.7.4"},
	} {
		m, s := migratorOf(t, legacy.CoreOS, ""), &Survey{}
		for _, tag := range tags {
			s.members = append(s.members, running(t, "containers: [{image: 'etcd:"+tag+"'}]"))
		}
		if err := errors.Join(makeCopy(t.Context(), m, s), checkLayout(t.Context(), m, s)); err != nil || !strings.Contains(strings.Join(s.obstacles, ""), want) {
			t.Errorf("%q: got %q, %v; want %q", tags, s.obstacles, err, want)
		}
	}
}

func TestALargeDatabaseGetsAQuotaThatItsVolumeCanHold(t *testing.T) {
	spec := v1alpha1.EtcdClusterSpec{Storage: &v1alpha1.Storage{Claim: v1alpha1.Claim{VolumeSize: new(resource.MustParse("1Gi"))}}}
	for _, c := range []struct {
		database, quota int64
		obstacles       int
	}{{1 << 20, 0, 0}, {400 << 20, 512 << 20, 0}, {600 << 20, 0, 1}} {
		s := &Survey{members: []Member{{Probe: observed.Probe{Status: &observed.MemberStatus{Bytes: c.database}}}}}
		if got := s.largerQuota(spec); got != c.quota || len(s.obstacles) != c.obstacles {
			t.Errorf("%+v: got %d and %q", c, got, s.obstacles)
		}
	}
}
