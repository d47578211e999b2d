package envtest_test

import (
	"context"
	"fmt"
	"log"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	theirs "sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-etcd/holdfast/sim"
	"github.com/holdfast-etcd/holdfast/sim/envtest"
	"github.com/holdfast-etcd/holdfast/sim/internal/testtool"
)

func start(t *testing.T, env *envtest.Environment) kubernetes.Interface {
	config, err := env.Start()
	t.Cleanup(func() { require.NoError(t, env.Stop()) })
	require.NoError(t, err)
	return kubernetes.NewForConfigOrDie(config)
}

func TestEnvironmentHasEveryFieldAndMethodOfControllerRuntimes(t *testing.T) {
	for wanted := range reflect.TypeFor[theirs.Environment]().Fields() {
		own, _ := reflect.TypeFor[envtest.Environment]().FieldByName(wanted.Name)
		assert.Equal(t, wanted.Type, own.Type, wanted.Name)
	}
	for wanted, method := range reflect.ValueOf(&theirs.Environment{}).Methods() {
		assert.Equal(t, method.Type(), reflect.ValueOf(&envtest.Environment{}).MethodByName(wanted.Name).Type(), wanted.Name)
	}
}

func TestByDefaultItIsABareAPIServerWithTheCRDsAndWebhooks(t *testing.T) {
	env := &envtest.Environment{
		CRDDirectoryPaths:     []string{"../examples/kubebuilder/config/crd"},
		WebhookInstallOptions: envtest.WebhookInstallOptions{Paths: []string{"../examples/kubebuilder/config/webhook"}},
	}
	client := start(t, env)
	nodes, err := client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	require.Empty(t, nodes.Items)
	require.Len(t, env.CRDs, 1)
	hooks, err := client.AdmissionregistrationV1().ValidatingWebhookConfigurations().List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	require.Contains(t, *hooks.Items[0].Webhooks[0].ClientConfig.URL, fmt.Sprintf(":%d/", env.WebhookInstallOptions.LocalServingPort))
}

// controller-runtime joins a webhook's address and path with two slashes, which kube-apiserver makes one.
func TestAWebhookIsCalledAtItsOwnPath(t *testing.T) {
	hook := &registration.ValidatingWebhookConfiguration{}
	require.NoError(t, yaml.Unmarshal([]byte(`{metadata: {name: a}, webhooks: [{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1],
  clientConfig: {service: {path: /refuse}}, rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets]}]}]}`), hook))
	env := &envtest.Environment{WebhookInstallOptions: envtest.WebhookInstallOptions{ValidatingWebhooks: []*registration.ValidatingWebhookConfiguration{hook}}}
	client, serving := start(t, env), &env.WebhookInstallOptions
	server := webhook.NewServer(webhook.Options{Host: serving.LocalServingHost, Port: serving.LocalServingPort, CertDir: serving.LocalServingCertDir})
	server.Register("/refuse", &admission.Webhook{Handler: admission.HandlerFunc(func(context.Context, admission.Request) admission.Response {
		return admission.Denied("not today")
	})})
	stopped := make(chan error)
	go func() { stopped <- server.Start(t.Context()) }()
	t.Cleanup(func() { require.NoError(t, <-stopped) })
	require.Eventually(t, func() bool { return server.StartedChecker()(nil) == nil }, time.Minute, 10*time.Millisecond)
	_, err := client.CoreV1().Secrets("default").Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "s"}}, metav1.CreateOptions{})
	require.ErrorContains(t, err, "not today")
}

func TestAnAddedUserHasOnlyItsOwnRightsInKubectlToo(t *testing.T) {
	env := &envtest.Environment{ControlPlane: envtest.ControlPlane{KubectlPath: testtool.Kubectl(t)}}
	start(t, env)
	added, err := env.AddUser(envtest.User{Name: "someone", Groups: []string{"team"}}, nil)
	require.NoError(t, err)
	_, err = kubernetes.NewForConfigOrDie(added.Config()).CoreV1().Pods("default").List(t.Context(), metav1.ListOptions{})
	require.ErrorContains(t, err, `User "someone" cannot list`)
	kubectl, err := added.Kubectl()
	require.NoError(t, err)
	output, _, err := kubectl.Run("auth", "whoami", "--cache-dir", t.TempDir())
	require.NoError(t, err)
	require.Contains(t, fmt.Sprint(output), "[team system:authenticated]")
}

func TestAnExistingClusterIsUsedAndLeftRunning(t *testing.T) {
	t.Setenv("USE_EXISTING_CLUSTER", "true")
	env := &envtest.Environment{Config: sim.StartTest(t, sim.Options{Nodes: 2}).Config()}
	client := start(t, env)
	require.NoError(t, env.Stop())
	nodes, err := client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	require.Len(t, nodes.Items, 2)
}

func ExampleEnvironment() {
	env := &envtest.Environment{Simulator: &sim.Options{IdleImages: true}}
	config, err := env.Start()
	if err != nil {
		log.Fatal(err)
	}
	nodes, err := kubernetes.NewForConfigOrDie(config).CoreV1().Nodes().List(context.Background(), metav1.ListOptions{})
	fmt.Println(len(nodes.Items), err, env.Stop())
	// Output: 3 <nil> <nil>
}
