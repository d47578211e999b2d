package wipe_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/holdfast-etcd/holdfast/operator/internal/localvolume/wipe"
)

func tree(t *testing.T) string {
	t.Helper()
	root := t.TempDir()
	at := func(name string) string { return filepath.Join(root, name) }
	err := errors.Join(
		os.MkdirAll(at("a/lost+found"), 0o700), os.MkdirAll(at("a/.hidden/deep"), 0o700), os.MkdirAll(at("b/inner"), 0o700),
		os.WriteFile(at("a/lost+found/#12"), nil, 0o600), os.WriteFile(at("a/.hidden/deep/x"), nil, 0o600), os.WriteFile(at("b/inner/precious"), nil, 0o600),
		os.Symlink("../b", at("a/out")), os.Symlink("b", at("link")),
	)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if _, err := os.Stat(at("b/inner/precious")); err != nil {
			t.Errorf("a file outside the volume has gone: %v", err)
		}
	})
	return root
}

func TestAWipeLeavesOnlyAnEmptyLostAndFound(t *testing.T) {
	root := tree(t)
	if wipe.Check(root, "a") == nil {
		t.Error("a path with data passes the check")
	}
	if err := wipe.Wipe(root, "a"); err != nil {
		t.Fatal(err)
	}
	top, _ := filepath.Glob(filepath.Join(root, "a", "*"))
	below, _ := filepath.Glob(filepath.Join(root, "a", "*", "*"))
	if len(top) != 1 || filepath.Base(top[0]) != "lost+found" || len(below) != 0 {
		t.Errorf("%v and %v are left", top, below)
	}
}

func TestPathsThatCouldLeadElsewhereAreRefused(t *testing.T) {
	for _, path := range []string{"", ".", "a/../b", "link", "link/inner", "a/out", "missing", "b/inner/precious"} {
		if wipe.Wipe(tree(t), path) == nil {
			t.Errorf("%q was wiped", path)
		}
	}
}
