package scenarios_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-etcd/holdfast/sim"
)

// onceAccepted is a manifest that breaks each validation rule that earlier releases lacked.
const onceAccepted = `
apiVersion: etcd.holdfast.dev/v1alpha1
kind: EtcdCluster
metadata: {namespace: default, name: %s, finalizers: [example.com/hold]}
spec:
  version: v3.5.9
  etcdOptions: [--trusted-ca-file=, --unsafe-no-fsync, --strict-reconfig-check=false, --max-wals=0, --quota-backend-bytes=8, --quota-backend-bytes=4294967296]
  storage: {volumeSize: 100Mi}
  backup: {storage: {volumeSize: 8}}
`

func withoutRules(value any) {
	switch value := value.(type) {
	case map[string]any:
		delete(value, "x-kubernetes-validations")
		for _, member := range value {
			withoutRules(member)
		}
	case []any:
		for _, item := range value {
			withoutRules(item)
		}
	}
}

func TestAClusterThatWasStoredBeforeARuleCanBeEditedAndDeleted(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	world := sim.StartTest(t, sim.Options{CRDPaths: []string{"../operator/config/crd"}, Disable: sim.AllControllers()})
	kube, err := client.New(world.Config(), client.Options{})
	must(err)
	cluster := func(name string) *unstructured.Unstructured {
		object := &unstructured.Unstructured{}
		must(yaml.Unmarshal(fmt.Appendf(nil, onceAccepted, name), object))
		return object
	}
	crd := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}}
	must(kube.Get(t.Context(), client.ObjectKey{Name: "etcdclusters.etcd.holdfast.dev"}, crd))
	// A changed CRD comes into force a moment after it is written.
	install := func(spec any, refuses bool) {
		must(kube.Get(t.Context(), client.ObjectKeyFromObject(crd), crd))
		crd.Object["spec"] = spec
		must(kube.Update(t.Context(), crd))
		must(wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
			return apierrors.IsInvalid(kube.Create(ctx, cluster("new"), client.DryRunAll)) == refuses, nil
		}))
	}
	strict, lax := crd.DeepCopy().Object["spec"], crd.DeepCopy().Object["spec"]
	withoutRules(lax)
	install(lax, false)
	stored := cluster("stored")
	must(kube.Create(t.Context(), stored))
	install(strict, true)

	for _, c := range []struct {
		op, path, value string
		refused         bool
	}{
		{"replace", "/spec/size", "5", false},
		{"replace", "/spec/storage/deletionPolicy", `"Retain"`, false},
		{"add", "/spec/backup/schedule", `"@daily"`, false},
		{"add", "/spec/etcdOptions/-", `"--client-cert-auth=false"`, true},
		{"replace", "/spec/storage/volumeSize", `"8Gi"`, false},
		{"replace", "/spec/storage/volumeSize", `"4Gi"`, true},
		{"replace", "/spec/etcdOptions", `["--quota-backend-bytes=4294967297"]`, true},
		{"replace", "/spec/etcdOptions", `["--quota-backend-bytes=4294967296"]`, false},
		{"replace", "/spec/storage/volumeSize", "8589934592", false},
		{"replace", "/spec/storage/volumeSize", "8589934591", true},
		{"replace", "/spec/version", `"v3.5.19"`, false},
		{"replace", "/spec/version", `"v3.5.18"`, true},
	} {
		patch := client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, `[{"op":%q,"path":%q,"value":%s}]`, c.op, c.path, c.value))
		if err := kube.Patch(t.Context(), stored, patch); apierrors.IsInvalid(err) != c.refused || err != nil && !c.refused {
			t.Errorf("%+v gives: %v", c, err)
		}
	}
	must(kube.Status().Patch(t.Context(), stored, client.RawPatch(types.MergePatchType, []byte(`{"status":{"summary":"Ready"}}`))))
	must(kube.Delete(t.Context(), stored, client.PropagationPolicy(metav1.DeletePropagationBackground)))
	must(kube.Patch(t.Context(), stored, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))))
	if err := kube.Get(t.Context(), client.ObjectKeyFromObject(stored), stored); !apierrors.IsNotFound(err) {
		t.Errorf("the deleted cluster gives: %v", err)
	}
}
