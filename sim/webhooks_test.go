package sim_test

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/sim"
)

// appendPath is a webhook that adds its own path to a ConfigMap's "trail", and misbehaves for two names.
func appendPath(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	var m corev1.ConfigMap
	if json.NewDecoder(r.Body).Decode(&review) != nil || json.Unmarshal(review.Request.Object.Raw, &m) != nil {
		http.Error(w, "unreadable", http.StatusBadRequest)
		return
	}
	review.Response = &admissionv1.AdmissionResponse{
		UID: review.Request.UID, Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch),
		Patch: fmt.Appendf(nil, `[{"op":"add","path":"/data","value":{"trail":%q}}]`, m.Data["trail"]+r.URL.Path),
	}
	switch m.Name {
	case "wrong-uid":
		review.Response.UID = "other"
	case "bad-patch":
		review.Response.Patch = []byte(`[{"op":"remove","path":"/missing"}]`)
	}
	_ = json.NewEncoder(w).Encode(review) // The test sees a failure as a failed request.
}

func TestMutatingWebhooksRunInOrderWhereTheyMatch(t *testing.T) {
	configuration := "apiVersion: admissionregistration.k8s.io/v1\nkind: MutatingWebhookConfiguration\nmetadata: {name: a}\nwebhooks:\n"
	for _, hook := range []string{
		"again: reinvocationPolicy: IfNeeded",
		`named: matchConditions: [{name: a, expression: "object.metadata.name == 'chosen'"}]`,
		"system: namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}",
	} {
		name, setting, _ := strings.Cut(hook, ": ")
		configuration += fmt.Sprintf(`- {name: %s.example.com, %s, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {path: /%[1]s}},
   rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}`+"\n", name, setting)
	}
	file := filepath.Join(t.TempDir(), "webhooks.yaml")
	noError(t, os.WriteFile(file, []byte(configuration), 0o600))
	cluster, client := startWithClient(t, sim.Options{WebhookPaths: []string{file}})
	create := func(namespace, name string) (*corev1.ConfigMap, error) {
		return client.CoreV1().ConfigMaps(namespace).Create(t.Context(), newMap(name), metav1.CreateOptions{})
	}

	serving := cluster.WebhookServing()
	certificate, err := tls.LoadX509KeyPair(filepath.Join(serving.CertDir, "tls.crt"), filepath.Join(serving.CertDir, "tls.key"))
	noError(t, err)
	listener, err := net.Listen("tcp", net.JoinHostPort(serving.Host, fmt.Sprint(serving.Port)))
	noError(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(appendPath)}, TLS: &tls.Config{Certificates: []tls.Certificate{certificate}}}
	server.StartTLS()
	defer server.Close()

	for _, c := range []struct{ namespace, name, trail string }{
		{"default", "plain", "/again"},
		{"default", "chosen", "/again/named/again"},
		{"kube-system", "plain", "/again/system/again"},
	} {
		if m, err := create(c.namespace, c.name); err != nil || m.Data["trail"] != c.trail {
			t.Errorf("%s/%s: got %v, %v; want the trail %s", c.namespace, c.name, m.Data, err, c.trail)
		}
	}
	_, err = create("default", "wrong-uid")
	errorHas(t, err, "expected response.uid")
	_, err = create("default", "bad-patch")
	errorHas(t, err, "a patch that cannot be applied")
}
