package persist

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// version1 is a file as the first release with this format wrote it. It must open in every later one.
const version1 = `{"formatVersion":1,"resourceVersion":7,"certificate":"YQ==","key":"Yg==","tokenKey":"Yw==","port":40000,"settings":"3 nodes"}
{"resource":"configmaps","namespace":"default","name":"gone","resourceVersion":7,"object":{"kind":"ConfigMap","apiVersion":"v1","metadata":{"name":"gone","namespace":"default"}}}
{"resource":"configmaps","namespace":"default","name":"a","resourceVersion":8,"object":{"kind":"ConfigMap","apiVersion":"v1","metadata":{"name":"a","namespace":"default"},"data":{"k":"v"}}}
{"resource":"configmaps","namespace":"default","name":"gone","resourceVersion":9}
`

var configMaps = corev1.Resource("configmaps")

func folderWith(t *testing.T, content string) string {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, FileName), []byte(content), 0o600))
	return dir
}

func TestVersion1OpensEvenWithItsLastLineCutShort(t *testing.T) {
	for _, content := range []string{version1, version1 + `{"resource":"conf`} {
		s := store.New()
		file, id, err := Open(folderWith(t, content), s)
		require.NoError(t, err)
		require.NoError(t, file.Close())
		require.Equal(t, Identity{[]byte("a"), []byte("b"), []byte("c"), 40000, "3 nodes"}, id)
		all := store.All[*corev1.ConfigMap](s, configMaps, "")
		require.Equal(t, []any{1, "v", uint64(9)}, []any{len(all), all[0].Data["k"], s.Version()})
	}
}

func TestADamagedOrLaterFileIsRefusedAndLeftAlone(t *testing.T) {
	for content, want := range map[string]string{
		strings.Replace(version1, `"resourceVersion":8,`, `"resourceVersion":8`, 1): FileName + ":3 is damaged",
		strings.Replace(version1, `"formatVersion":1`, `"formatVersion":2`, 1):      "has format version 2",
		"": FileName + ":1 is damaged",
	} {
		dir := folderWith(t, content)
		_, _, err := Open(dir, store.New())
		require.ErrorContains(t, err, want)
		after, err := os.ReadFile(filepath.Join(dir, FileName))
		require.NoError(t, err)
		require.Equal(t, content, string(after))
	}
}

func TestTheFileStaysSmallAndHasTheLatestChange(t *testing.T) {
	dir, s := folderWith(t, version1), store.New()
	file, id, err := Open(dir, s)
	require.NoError(t, err)
	require.NoError(t, file.Follow(s, id))
	const size, writes = 1 << 20, 3 * slack >> 20
	for i := range writes {
		before, _ := store.Find[*corev1.ConfigMap](s, configMaps, "default", "a")
		after := before.DeepCopy()
		after.Data = map[string]string{"n": strconv.Itoa(i), "padding": strings.Repeat("x", size)}
		require.True(t, s.Swap(configMaps, before, after))
	}
	require.NoError(t, file.Close())
	info, err := os.Stat(filepath.Join(dir, FileName))
	require.NoError(t, err)
	require.Less(t, info.Size(), int64(slack+3*size))

	s = store.New()
	file, _, err = Open(dir, s)
	require.NoError(t, err)
	require.NoError(t, file.Close())
	require.Equal(t, strconv.Itoa(writes-1), store.All[*corev1.ConfigMap](s, configMaps, "")[0].Data["n"])
}
