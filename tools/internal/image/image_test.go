package image

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var sample = Spec{Arch: "arm64", Files: map[string]File{"/bin/tool": {Content: []byte("code")}, "/bin/alias": {Link: "tool"}}}

func listing(img v1.Image) string {
	var lines []string
	files := mutate.Extract(img)
	defer files.Close()
	archive := tar.NewReader(files)
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		lines = append(lines, fmt.Sprintf("%s %o%s", header.Name, header.Mode, header.Linkname))
	}
	return strings.Join(lines, ", ")
}

func TestAnArchiveHoldsTheSameImageEveryTime(t *testing.T) {
	file := filepath.Join(t.TempDir(), "new", "image.tar")
	if err := (Set{OperatorName: must(sample.Build())}).Save(file); err != nil {
		t.Fatal(err)
	}
	img := must(tarball.ImageFromPath(file, new(must(ParseTag(OperatorName)))))
	if err := validate.Image(img); err != nil {
		t.Error(err)
	}
	if got, want := listing(img), "bin 755, bin/alias 777tool, bin/tool 755, tmp 1777"; got != want {
		t.Errorf("the image has %s, want %s", got, want)
	}
	if first, second := must(img.Digest()), must(must(sample.Build()).Digest()); first != second {
		t.Errorf("two builds gave %s and %s", first, second)
	}
}

func TestAPushedImageCanBePulled(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	reference, img := server.Listener.Addr().String()+"/team/holdfast:v1", must(sample.Build())
	if err := Push(t.Context(), reference, img); err != nil {
		t.Fatal(err)
	}
	if got, want := must(must(Pull(t.Context(), reference, "arm64")).Digest()), must(img.Digest()); got != want {
		t.Errorf("pulled %s, want %s", got, want)
	}
	if err := Push(t.Context(), "Not A Name", img); err == nil || !strings.Contains(err.Error(), `"Not A Name" is not the name of an image`) {
		t.Errorf("a bad name gave %v", err)
	}
}

func TestProgramsRunAsAUserThatIsNotRoot(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{"go.mod": "module example\n", "first/main.go": "package main\nfunc main() {}\n", "second/main.go": "package main\nfunc main() {}\n"} {
		if err := errors.Join(os.MkdirAll(filepath.Join(root, filepath.Dir(name)), 0o755), os.WriteFile(filepath.Join(root, name), []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("GOWORK", "off")
	img := must(Programs{Root: root, Arch: runtime.GOARCH, Packages: []string{"first", "second"}}.Build(t.Context()))
	config := must(img.ConfigFile()).Config
	if got, want := fmt.Sprint(config.User, config.Entrypoint), "65532:65532[/usr/local/bin/first]"; got != want {
		t.Errorf("the image runs %s, want %s", got, want)
	}
	if got, want := listing(img), "tmp 1777, usr 755, usr/local 755, usr/local/bin 755, usr/local/bin/first 755, usr/local/bin/second 755"; got != want {
		t.Errorf("the image has %s, want %s", got, want)
	}
}
