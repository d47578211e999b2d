package scaffold_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target/scaffold"
)

func TestWrite(t *testing.T) {
	project := t.TempDir()
	_, err := scaffold.Write(project)
	require.ErrorContains(t, err, "no kubebuilder project")

	require.NoError(t, os.CopyFS(filepath.Join(project, "config/default"), os.DirFS("../../../examples/store/config/default")))
	_, err = scaffold.Write(project)
	require.ErrorContains(t, err, "no sample of Store")
	require.NoFileExists(t, filepath.Join(project, scaffold.TargetFile))

	require.NoError(t, os.Mkdir(filepath.Join(project, "config/samples"), 0o755))
	for name, text := range map[string]string{
		"a.yaml":                "{apiVersion: example.com/v1, kind: Store, metadata: {name: other}}",
		"broken.yaml":           "{",
		"example_v1_store.yaml": "{apiVersion: example.com/v1, kind: Store, metadata: {name: plain, namespace: team}, spec: {size: 1}}",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(project, "config/samples", name), []byte(text), 0o600))
	}
	result, err := scaffold.Write(project)
	require.NoError(t, err)
	require.Len(t, result.Notes, 2, "for the missing main.go and the broken sample")
	feature, err := os.ReadFile(filepath.Join(project, scaffold.FeatureFile))
	require.NoError(t, err)
	require.Contains(t, string(feature), `kind: Namespace, metadata: {name: "team"}`)
	require.Contains(t, string(feature), `spec.size of Store.example.com "team/plain" is set to 3`)

	_, err = scaffold.Write(project)
	require.ErrorContains(t, err, "exists already")
}
