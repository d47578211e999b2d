package cluster

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"

	"github.com/holdfast-etcd/holdfast/tools/internal/image"
)

func TestImagesAreBuiltOnlyWhereTheyCannotBePulled(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	served, missing := server.Listener.Addr().String()+"/node:served", server.Listener.Addr().String()+"/node:missing"
	img, err := image.Spec{Arch: runtime.GOARCH}.Build()
	if err := errors.Join(err, image.Push(t.Context(), served, img)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		variable, node    string
		builtBefore, want bool
	}{
		{"", served, false, false}, {"", missing, false, true}, {"", served, true, true}, {"1", served, false, true}, {"0", missing, true, false},
	} {
		t.Setenv("OFFLINE", c.variable)
		if got, err := wantOffline(t.Context(), c.builtBefore, c.node); got != c.want || err != nil {
			t.Errorf("%+v: got %t, %v", c, got, err)
		}
	}
	t.Setenv("OFFLINE", "yes")
	if _, err := wantOffline(t.Context(), false, served); err == nil || err.Error() != `OFFLINE is "yes": use 1 or 0` {
		t.Errorf("a bad value gave %v", err)
	}
}

func TestTheProbeBlamesTheHostOnlyForTheEnginesFailure(t *testing.T) {
	goTool, err := exec.LookPath("go")
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		podman, want string
		broken, host bool
	}{
		"works":          {podman: "exit 0", want: "<nil>"},
		"cannot run":     {podman: `[ "$1" != run ] || { echo cannot clone; exit 125; }`, want: "cannot clone", host: true},
		"no engine":      {want: "there is no container engine"},
		"does not build": {podman: "exit 125", broken: true, want: "go build"},
	} {
		t.Run(name, func(t *testing.T) {
			bin := t.TempDir()
			err := os.Symlink(goTool, filepath.Join(bin, "go"))
			if c.podman != "" {
				err = errors.Join(err, os.WriteFile(filepath.Join(bin, "podman"), []byte("#!/bin/sh\n"+c.podman+"\n"), 0o755))
			}
			t.Setenv("PATH", bin)
			t.Setenv("HOLDFAST_CACHE", t.TempDir())
			cluster, failed := Open()
			if err := errors.Join(err, failed); err != nil {
				t.Fatal(err)
			}
			if c.broken {
				cluster.Root = t.TempDir()
			}
			err = cluster.Probe(t.Context())
			if errors.Is(err, ErrNoContainers) != c.host || !strings.Contains(fmt.Sprint(err), c.want) {
				t.Errorf("got %v, want %q with the host blamed: %t", err, c.want, c.host)
			}
		})
	}
}
