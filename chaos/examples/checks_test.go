package examples_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// asOperator makes the test binary act as an operator that does what the name of a ConfigMap says.
const asOperator = "HOLDFAST_TEST_AS_OPERATOR"

func misbehave(ctx context.Context) error {
	config, err := rest.InClusterConfig()
	if err != nil {
		return err
	}
	maps := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps(metav1.NamespaceDefault)
	events, err := maps.Watch(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for event := range events.ResultChan() {
		switch m := event.Object.(*corev1.ConfigMap); m.Name {
		case "panic":
			panic("as it was told to")
		case "complain":
			fmt.Print(strings.Repeat("ERROR the pod does not answer\n", 5))
		case "write":
			m.Data = map[string]string{"last": m.ResourceVersion}
			_, err = maps.Update(ctx, m, metav1.UpdateOptions{})
		}
	}
	return err
}

func TestWhatIsWrongWithNoFaultIsFoundWithNoCheck(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	require.NoError(t, err)
	p := store(t, "")
	p.write("config/default/operator.yaml", strings.Replace(p.read("config/default/operator.yaml"), "[pods,", "[configmaps], verbs: ['*']}\n  - {apiGroups: [''], resources: [pods,", 1))
	p.write("holdfast-chaos.yaml", fmt.Sprintf("{version: 1, operator: {manifests: [config/default], executable: %q, env: {%s: '1'}}, timeout: 20s, rest: 5s}", self, asOperator))
	scenario := func(metadata string) string {
		return fmt.Sprintf("  Scenario: s\n    * these objects are applied:\n    \"\"\"\n    {apiVersion: v1, kind: ConfigMap, metadata: {%s}}\n    \"\"\"\n", metadata)
	}
	p.write("f.feature", "Feature: f\n"+scenario("name: panic")+scenario("name: write")+scenario("name: complain")+
		scenario("name: held, finalizers: [example.com/hold]")+"    * ConfigMap \"held\" is deleted\n"+
		"  Scenario: s\n    * the operator will crash after its write \"create Pod none\"\n")
	output := p.chaos(1, "run", "f.feature", "--concurrency=5")
	for _, message := range []string{
		"The operator has panicked", "panic: as it was told to", "The writes to ConfigMap write never stop",
		"The deletion of ConfigMap held never ends", "example.com/hold", "A fault has not struck", "1 passed, 3 failed",
		"again and again", "5 × ERROR the pod does not answer",
	} {
		require.Contains(t, output, message)
	}
}
