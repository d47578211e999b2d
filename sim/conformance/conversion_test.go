package conformance

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/certs"
)

// convertedWidgets installs a CRD whose versions v1 and v2 are converted by a webhook in a pod. It returns their clients,
// and the clientConfig of that pod's webhooks, as a format for the path.
func convertedWidgets(w *world) (v1, v2 objects, clientConfig string) {
	w.t.Helper()
	pair := got(certs.ForLoopback("hooks." + w.ns + ".svc")).must(w.t)
	pod := w.pod("hooks", "webhook=:8443")
	pod.Labels = map[string]string{"app": "hooks"}
	pod.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "TLS_CRT", Value: string(pair.Certificate)}, {Name: "TLS_KEY", Value: string(pair.Key)}}
	w.start(pod)
	w.kind("v1 Service").create(`{metadata: {name: hooks}, spec: {selector: {app: hooks}, ports: [{port: 443, targetPort: 8443}]}}`).must(w.t)
	clientConfig = fmt.Sprintf(`{service: {namespace: %s, name: hooks, path: %%s}, caBundle: %s}`, w.ns, base64.StdEncoding.EncodeToString(pair.Certificate))
	const version = `{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%s: {type: integer}}}}}}}`
	w.definitions().createForCase(fmt.Sprintf(`{metadata: {name: widgets.%s}, spec: {group: %[1]s, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [%s, %s],
  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: %s}}}}`,
		w.group(), fmt.Sprintf(version, "v1", false, "size"), fmt.Sprintf(version, "v2", true, "count"), fmt.Sprintf(clientConfig, "/convert")))
	v1, v2 = w.kind(w.group()+"/v1 Widget"), w.kind(w.group()+"/v2 Widget")
	w.eventually("the webhook converts", func() error { return v1.create(`{metadata: {name: a}, spec: {size: 3}}`).err })
	return v1, v2, clientConfig
}

func TestAWebhookConvertsReadsWritesAndWatches(t *testing.T) {
	w := newWorld(t)
	v1, v2, _ := convertedWidgets(w)
	stored := v2.get("a").must(t)
	same(t, "the spec at v2", at(stored, "spec"), `{"count":3}`)
	watcher := got(v1.api.Watch(w.ctx, metav1.ListOptions{ResourceVersion: stored.GetResourceVersion()})).must(t)
	defer watcher.Stop()
	v2.patch("a", `{"spec":{"count":4}}`).must(t)
	same(t, "the spec in a watch of v1", at((<-watcher.ResultChan()).Object.(object), "spec"), `{"size":4}`)
	same(t, "the spec in a list of v1", at(&got(v1.api.List(w.ctx, metav1.ListOptions{})).must(t).Items[0], "spec"), `{"size":4}`)
}

func TestAConversionThatFailsFailsTheRequest(t *testing.T) {
	v1, v2, _ := convertedWidgets(newWorld(t))
	v2.patch("a", `{"spec":{"count":13}}`).must(t)
	require.ErrorContains(t, v1.get("a").err, "that size is unlucky")
	require.NoError(t, v2.delete("a"))
}

func TestFieldsAreOwnedAcrossConvertedVersions(t *testing.T) {
	v1, v2, _ := convertedWidgets(newWorld(t))
	v1.apply("first", false, `{metadata: {name: b}, spec: {size: 3}}`).must(t)
	v2.apply("second", false, `{metadata: {name: b}, spec: {count: 4}}`).refused(t, metav1.StatusReasonConflict, `conflict with "first"`)
}

func TestAWebhookIsShownTheVersionThatItAskedFor(t *testing.T) {
	w := newWorld(t)
	v1, _, clientConfig := convertedWidgets(w)
	w.clusterKind("admissionregistration.k8s.io/v1 MutatingWebhookConfiguration").createForCase(fmt.Sprintf(`{metadata: {name: %s}, webhooks: [{name: a.example.com, sideEffects: None,
  admissionReviewVersions: [v1], rules: [{apiGroups: [%s], apiVersions: [v2], resources: [widgets], operations: [CREATE]}], clientConfig: %s}]}`, w.ns, w.group(), fmt.Sprintf(clientConfig, "/mutate")))
	w.eventually("the webhook has seen v2", func() error {
		r := v1.try(`{metadata: {name: b}, spec: {size: 3}}`)
		if r.err == nil && (r.value.GetAnnotations()["seen"] != w.group()+"/v2" || at(r.value, "spec") != `{"size":3}`) {
			return fmt.Errorf("the widget is %v", r.value)
		}
		return r.err
	})
}
