package play

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEachExampleRunsItsOwnStep(t *testing.T) {
	for _, step := range BuiltIn() {
		found, _, err := NewPlayer(nil).find(step.Example)
		require.NoError(t, err)
		require.Equal(t, step.Example, found.Example)
	}
}

func TestAnOvertakenActionMayOrMayNotHaveItsEffect(t *testing.T) {
	const first, second, wait = `Pod "a" is deleted`, `Pod "b" is deleted`, "1 pod is ready"
	p := NewPlayer(nil)
	require.Equal(t, [][]string{{first, wait}}, p.CleanForms([]string{Crash, first, wait}))
	require.Equal(t, [][]string{{first, second, wait, first}, {RestStep, second, wait, first}},
		p.CleanForms([]string{"the operator stops seeing changes of any Pod", first, second, SeeLatest, wait, first}))
}

func TestWhatIsComparedOfAVolume(t *testing.T) {
	s, dir := &Session{written: map[string][]string{"default/claim": {"greeting"}}}, t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "data"), 0o755))
	require.Empty(t, s.filesOf("default", "claim", dir))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "data", "log"), nil, 0o600))
	require.Equal(t, map[string]string{"the volume": "not empty"}, s.filesOf("default", "claim", dir))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "greeting"), []byte("hello"), 0o600))
	require.Equal(t, "5 bytes: hello", s.filesOf("default", "claim", dir)["the file greeting"])
}
