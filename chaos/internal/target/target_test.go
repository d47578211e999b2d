package target_test

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target"
	"github.com/holdfast-etcd/holdfast/sim"
)

const (
	deployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: demo, namespace: system}
spec:
  replicas: 2
  template:
    spec:
      serviceAccountName: account
      containers:
        - {name: proxy, image: proxy}
        - {name: manager, image: "demo:1", args: [--a], env: [{name: A, value: old}]}
`
	minimal = "version: 1\noperator:\n  manifests: [m.yaml]\n  executable: manager\n"
)

// load reads a target file from a folder that also has an executable, m.yaml, and files given as pairs of name and content.
func load(t *testing.T, text string, files ...string) (*target.Target, error) {
	t.Helper()
	dir := t.TempDir()
	files = append([]string{"t.yaml", text, "manager", "", "m.yaml", deployment}, files...)
	for i := 0; i < len(files); i += 2 {
		name := filepath.Join(dir, files[i])
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		require.NoError(t, os.WriteFile(name, []byte(files[i+1]), 0o700))
	}
	return target.Load(t.Context(), filepath.Join(dir, "t.yaml"))
}

// installed returns the object of a kind that a target installs.
func installed[T any](t *testing.T, loaded *target.Target, kind string) (typed T) {
	t.Helper()
	objects, err := sim.ParseManifests(loaded.Simulator.Manifests[0])
	require.NoError(t, err)
	for _, obj := range objects {
		if obj.GetKind() == kind {
			require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &typed))
			return typed
		}
	}
	t.Fatal("no ", kind)
	return typed
}

func TestATargetFileOfVersion1(t *testing.T) {
	const text = minimal + "  args: [--b]\n  env: {A: new, B: true}\nimages: {server: sh}\nimageFiles: {server: {/a: m.yaml}}\ntimeout: 2m\nignore: [{kind: Store, field: status.a}]\n"
	for name, text := range map[string]string{
		"plain": text, "CRLF and a BOM": "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), "separators and comments": "# A comment.\n---\n" + text + "---\n# The end.\n",
	} {
		t.Run(name, func(t *testing.T) {
			loaded, err := load(t, text)
			require.NoError(t, err)
			require.Equal(t, target.Operator{Namespace: "system", Deployment: "demo", Container: "manager", Image: "demo:1", User: "system:serviceaccount:system:account"}, loaded.Operator)
			require.Equal(t, []time.Duration{2 * time.Minute, 3 * time.Second}, []time.Duration{loaded.Timeout, loaded.Rest})
			require.Len(t, loaded.Ignore, 1)
			require.Equal(t, map[string]string{"/a": loaded.Path("m.yaml")}, loaded.Simulator.Images[1].HostFiles)
			require.Equal(t, "system", installed[corev1.Namespace](t, loaded, "Namespace").Name)
			spec := installed[appsv1.Deployment](t, loaded, "Deployment").Spec
			require.EqualValues(t, 1, *spec.Replicas)
			require.Equal(t, []string{"--a", "--b"}, spec.Template.Spec.Containers[1].Args)
			require.Equal(t, []corev1.EnvVar{{Name: "A", Value: "new"}, {Name: "B", Value: "true"}}, spec.Template.Spec.Containers[1].Env)
		})
	}
}

func TestABadTargetFileIsRefusedWithItsCause(t *testing.T) {
	for want, text := range map[string]string{
		"this has 0":                             "",
		"this has 2":                             minimal + "---\n" + minimal,
		"line 5: there is no field featurs":      minimal + "featurs: [a]\n",
		`"version" already defined`:              minimal + "version: 1\n",
		"use a later holdfast-chaos":             strings.Replace(minimal, "1", "2", 1) + "novelty: true\n",
		`it needs the line "version: 1"`:         strings.TrimPrefix(minimal, "version: 1\n"),
		"operator.executable is missing":         "version: 1\n",
		"must be built first":                    strings.Replace(minimal, "manager", "bin/manager", 1),
		"n.yaml: no such file":                   strings.Replace(minimal, "m.yaml", "n.yaml", 1),
		"that runs the operator: proxy, manager": minimal + "  container: other\n",
		"timeout must be from 1s to 1h":          minimal + "timeout: 2h\n",
		"line 5: 60 is not a duration":           minimal + "timeout: 60\n",
		"1 is not a number with no quotes":       strings.Replace(minimal, "1", `"1"`, 1),
		"line 5: a is not a list":                minimal + "features: a\n",
		"shorter than the timeout":               minimal + "rest: 1m\n",
		"rule 1 of ignore has no kind":           minimal + "ignore: [{field: a}]\n",
		"the image server":                       minimal + "images: {server: ./none}\n",
		"nor the operator's image, demo:1":       minimal + "imageFiles: {demo: {/a: m.yaml}}\n",
		"begins with a slash":                    minimal + "imageFiles: {'demo:1': {a: m.yaml}}\n",
		"larger than 1 MiB":                      minimal + strings.Repeat("#\n", 1<<19),
	} {
		_, err := load(t, text)
		require.ErrorContains(t, err, want)
	}
}

func TestAddOnsNeedNotRun(t *testing.T) {
	loaded, err := load(t, strings.Replace(minimal, "m.yaml", "m.yaml, more", 1), "more/add-ons.yaml", `
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: serving, namespace: system}
spec: {secretName: tls, dnsNames: [webhook.system.svc]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: demo, annotations: {cert-manager.io/inject-ca-from: system/serving}}
webhooks: [{name: a.example.com}]
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: metrics}
`)
	require.NoError(t, err)
	require.Len(t, loaded.Notes, 1)
	require.NotContains(t, string(loaded.Simulator.Manifests[0]), "ServiceMonitor")
	secret, roots := installed[corev1.Secret](t, loaded, "Secret"), x509.NewCertPool()
	pair, err := tls.X509KeyPair(secret.Data["tls.crt"], secret.Data["tls.key"])
	require.NoError(t, err)
	roots.AppendCertsFromPEM(installed[admissionv1.ValidatingWebhookConfiguration](t, loaded, "ValidatingWebhookConfiguration").Webhooks[0].ClientConfig.CABundle)
	_, err = pair.Leaf.Verify(x509.VerifyOptions{DNSName: "webhook.system.svc", Roots: roots})
	require.NoError(t, err)
}

func TestAChartIsRenderedWithItsValues(t *testing.T) {
	if _, err := exec.LookPath("helm"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("helm is not in PATH")
	}
	loaded, err := load(t, "version: 1\noperator:\n  executable: manager\n  chart: {path: chart, namespace: own, valuesFiles: [v.yaml], values: {tag: 2}}\n",
		"v.yaml", "{image: demo, tag: 1}", "chart/Chart.yaml", "{apiVersion: v2, name: demo, version: 1.0.0}",
		"chart/templates/d.yaml", strings.NewReplacer("demo:1", "{{ .Values.image }}:{{ .Values.tag }}", ", namespace: system", "").Replace(deployment),
		"chart/templates/test.yaml", "apiVersion: v1\nkind: Pod\nmetadata: {name: chart-test, annotations: {helm.sh/hook: test}}\n")
	require.NoError(t, err)
	require.Equal(t, []string{"own", "demo:2"}, []string{loaded.Operator.Namespace, loaded.Operator.Image})
	require.NotContains(t, string(loaded.Simulator.Manifests[0]), "chart-test")
}
