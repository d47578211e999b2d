package sim_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-etcd/holdfast/sim"
	"github.com/holdfast-etcd/holdfast/sim/internal/testprogram"
	"github.com/holdfast-etcd/holdfast/sim/internal/testtool"
)

// writer starts a pod on node-1 with a volume at /v, and returns the volume's folder and a function that runs steps in it.
func writer(s site, image string) (dir string, run func(steps ...string) string) {
	s.pod("p", `image: "`+image+`", volumeMounts: [{name: d, mountPath: /v, subPath: sub}]`, "nodeName: node-1, volumes: [{name: d, emptyDir: {}}]")
	s.awaitPod("p", isReady)
	dir, err := s.HostPath("default", "p", "c", "/v")
	require.NoError(s.t, err)
	return dir, func(steps ...string) string {
		return s.exec("p", append(append([]string{testprogram.Name}, steps...), "exit=0")...)
	}
}

func filesIn(t *testing.T, dir string) map[string]string {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		require.NoError(t, err)
		files[entry.Name()] = string(content)
	}
	return files
}

func TestStoppingANodeLosesWhatEitherKindOfProgramHasNotSynced(t *testing.T) {
	for _, image := range []string{"program", testprogram.Image} {
		t.Run(image, func(t *testing.T) {
			s := withExecutables(t, sim.Options{})
			testtool.Need(t, s.CheckPowerCuts(), "this test cuts the power")
			dir, run := writer(s, image)
			require.Empty(t, run("write=/v/a,synced", "sync=/v/a", "write=/v/a,lost", "write=/v/b,lost"))
			require.NoError(t, os.WriteFile(filepath.Join(dir, "c"), []byte("the test's"), 0o644))
			s.SyncPath(filepath.Join(dir, "c"))

			undo, err := s.FailWrites(dir, syscall.EIO)
			require.NoError(t, err)
			require.Contains(t, run("write=/v/d,failed", "sync=/v/d"), "input/output error")
			undo()
			require.Empty(t, run("write=/v/e,mended", "sync=/v/e"))

			require.NoError(t, s.StopNode(t.Context(), "node-2"))
			require.Len(t, filesIn(t, dir), 5)
			require.NoError(t, s.StopNode(t.Context(), "node-1"))
			require.Equal(t, map[string]string{"a": "synced", "c": "the test's", "e": "mended"}, filesIn(t, dir))
		})
	}
}

func TestKeepUnsyncedLosesNothingAndSaysThatWritesCannotFail(t *testing.T) {
	t.Parallel()
	s := newSite(t, sim.Options{Images: testImages(), KeepUnsynced: true})
	dir, run := writer(s, testprogram.Image)
	require.Empty(t, run("write=/v/a,kept"))
	_, err := s.FailWrites(dir, syscall.ENOSPC)
	require.ErrorContains(t, err, "KeepUnsynced")
	require.NoError(t, s.StopNode(t.Context(), "node-1"))
	require.Equal(t, map[string]string{"a": "kept"}, filesIn(t, dir))
}

func TestStoppingANodeEmptiesAVolumeInMemory(t *testing.T) {
	t.Parallel()
	s := newSite(t, sim.Options{Images: testImages()})
	s.pod("p", `image: "`+testprogram.Image+`", volumeMounts: [{name: d, mountPath: /v}]`, "nodeName: node-1, volumes: [{name: d, emptyDir: {medium: Memory}}]")
	s.awaitPod("p", isReady)
	dir, err := s.HostPath("default", "p", "c", "/v")
	require.NoError(t, err)
	require.Empty(t, s.exec("p", testprogram.Name, "write=/v/a,synced", "sync=/v/a", "exit=0"))
	require.Len(t, filesIn(t, dir), 1)
	require.NoError(t, s.StopNode(t.Context(), "node-1"))
	require.Empty(t, filesIn(t, dir))
}
