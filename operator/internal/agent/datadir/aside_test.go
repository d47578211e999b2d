package datadir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestNothingThatWasSetAsideIsErased(t *testing.T) {
	const times = 5
	d := Dir(t.TempDir())
	for i := range times {
		if err := os.MkdirAll(filepath.Join(d.Data(), "member"), 0o700); err != nil {
			t.Fatal(err)
		}
		keep := map[bool]func(string) error{true: d.SetAside, false: d.CopyAside}[i%2 == 0]
		if err := keep(fmt.Sprint("label", i)); err != nil {
			t.Fatal(err)
		}
	}
	if kept, err := filepath.Glob(filepath.Join(d.aside(), "*", "data", "member")); len(kept) != times {
		t.Errorf("got %v, %v", kept, err)
	}
}

func TestOnlyTheFolderThatIsNamedIsErased(t *testing.T) {
	d := Dir(t.TempDir())
	for _, dir := range []string{d.Data(), filepath.Join(d.aside(), "first", "data"), filepath.Join(d.aside(), "second", "data")} {
		if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, "db"), []byte("keys"), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"", ".", "..", "../data", "first/data", "third", "first"} {
		if err := d.EraseAside(name); (err == nil) != (name == "first") {
			t.Errorf("erasing %q gives %v", name, err)
		}
	}
	if left, err := d.ListAside(); err != nil || !slices.Equal(left, []Folder{{"second", 4}}) || occupied(d.Data()) != 4 {
		t.Errorf("left are %v, and %d bytes of data: %v", left, occupied(d.Data()), err)
	}
}
