package envtest_test

import (
	"context"
	"fmt"
	"log"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	theirs "sigs.k8s.io/controller-runtime/pkg/envtest"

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
