package oldoperator

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// labelFixture marks the CRDs that this package installs. A CRD without it belongs to a real operator, and is never used or
// deleted.
const labelFixture = "holdfast-chaos/fixture"

const crdText = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: etcdclusters.%[1]s, labels: {%[3]s: "true"}}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: EtcdCluster, listKind: EtcdClusterList, plural: etcdclusters, singular: etcdcluster}
  versions:
    - name: %[2]s
      served: true
      storage: true
      subresources: %[4]s
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`

// Install creates the API's CRD unless an earlier scenario has, and returns it. It may take a moment to be served.
func (a API) Install(ctx context.Context, kube client.Client) (client.Object, error) {
	crd := &unstructured.Unstructured{}
	text := fmt.Appendf(nil, crdText, a, a.Kind().Version, labelFixture, map[API]string{EtcdIO: "{status: {}}", CoreOS: "{}"}[a])
	if err := yaml.Unmarshal(text, crd); err != nil {
		return nil, err
	}
	if err := client.IgnoreAlreadyExists(kube.Create(ctx, crd.DeepCopy())); err != nil {
		return nil, err
	}
	have := crd.DeepCopy()
	if err := kube.Get(ctx, client.ObjectKeyFromObject(crd), have); err != nil {
		return nil, err
	}
	if have.GetLabels()[labelFixture] == "" {
		return nil, fmt.Errorf("the CRD %s is that of a real operator, which would take the scenario's cluster for its own", crd.GetName())
	}
	return have, nil
}
