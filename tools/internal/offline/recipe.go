// Package offline builds kind's node image, and the images that tests run, on a
// Debian host that can pull none: from Debian's packages, conda-forge's
// Kubernetes and Go modules. tools/install-offline.sh installs what it needs.
package offline

import (
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/holdfast-etcd/holdfast/tools/internal/image"
	"github.com/holdfast-etcd/holdfast/tools/internal/shell"
)

// These are the versions and images that the cluster runs, whether they are pulled or built.
const (
	Kubernetes     = "v1.34.3"
	Busybox        = "docker.io/library/busybox:1.35"
	EtcdRepository = "gcr.io/etcd-development/etcd"
	Etcd           = "v3.7.4"
	OlderEtcd      = "v3.6.18"
)

// The Go files are here so that any change to the recipe changes the node image's tag.
//
//go:embed node recipe.go images.go
var files embed.FS

// Recipe builds images in a cache folder, whose conda/bin must have the programs of Kubernetes.
type Recipe struct{ Cache string }

// Conda is the path of one of conda-forge's programs.
func (r Recipe) Conda(name string) string { return filepath.Join(r.Cache, "conda", "bin", name) }

// Used reports whether images have been built in this cache before.
func (r Recipe) Used() bool {
	found, _ := filepath.Glob(filepath.Join(r.Cache, "images", "debian-*.tar")) // A malformed pattern finds nothing.
	return len(found) > 0
}

// Check returns an error that names everything this machine lacks to build the images.
func (r Recipe) Check() error {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" || os.Geteuid() != 0 {
		return errors.New("building kind's images takes root on Debian for amd64")
	}
	var missing []string
	for _, program := range []string{"podman", "runc", "mmdebstrap", "busybox", "ip", "nsenter", r.Conda("kubeadm"), r.Conda("kube-apiserver"), r.Conda("kubectl"), r.Conda("coredns")} {
		if _, err := exec.LookPath(program); err != nil {
			missing = append(missing, program)
		}
	}
	if missing != nil {
		return fmt.Errorf("building kind's images needs %s: run tools/install-offline.sh", strings.Join(missing, ", "))
	}
	return nil
}

// NodeImageName returns the name of the node image. Its tag has a hash of the recipe, so a changed recipe is built
// again.
func NodeImageName() string {
	sum := sha256.New()
	_ = fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, _ error) error { // Embedded files cannot fail.
		content, _ := files.ReadFile(name)
		sum.Write(content)
		return nil
	})
	return fmt.Sprintf("localhost/holdfast-kind-node:%s-%.6x", Kubernetes, sum.Sum(nil))
}

// SaveNodeImage writes the node image to an archive.
func (r Recipe) SaveNodeImage(ctx context.Context, archive string) error {
	dir, err := os.MkdirTemp("", "holdfast-node-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	base, err := r.debian(ctx, "minbase", "systemd", "systemd-sysv", "dbus", "containerd", "runc", "containernetworking-plugins", "iptables", "conntrack", "iproute2", "ethtool", "kmod", "procps")
	if err != nil {
		return err
	}
	content := r.nodeFiles()
	for name, build := range map[string]func(context.Context) (image.Set, error){"every-node.tar": r.everyNode, "control-plane.tar": r.controlPlane} {
		set, err := build(ctx)
		if err != nil {
			return err
		}
		if err := set.Save(filepath.Join(dir, name)); err != nil {
			return err
		}
		content["/kind/images/"+name] = image.File{From: filepath.Join(dir, name)}
	}
	node := image.Set{}
	err = node.Add(NodeImageName(), image.Spec{Arch: runtime.GOARCH, Base: base, Files: content, Uncompressed: true, Config: v1.Config{
		Entrypoint: []string{"/usr/local/bin/entrypoint"}, Env: []string{"container=docker"}, StopSignal: "SIGRTMIN+3",
	}})
	if err != nil {
		return err
	}
	return node.Save(archive)
}

func (r Recipe) nodeFiles() map[string]image.File {
	const units = "/etc/systemd/system/"
	content := map[string]image.File{
		"/kind/version":                                      {Content: []byte(Kubernetes)},
		"/etc/systemd/journald.conf.d/node.conf":             {Content: []byte("[Journal]\nReadKMsg=no\n")},
		units + "multi-user.target.wants/kubelet.service":    {Link: units + "kubelet.service"},
		units + "multi-user.target.wants/containerd.service": {Link: "/lib/systemd/system/containerd.service"},
	}
	for name, target := range map[string]string{
		"entrypoint": "/usr/local/bin/entrypoint", "import-images": "/usr/local/bin/import-images",
		"containerd.toml": "/etc/containerd/config.toml", "containerd.conf": units + "containerd.service.d/node.conf",
		"kubelet.service": units + "kubelet.service", "default-storage.yaml": "/kind/manifests/default-storage.yaml",
	} {
		text, _ := files.ReadFile("node/" + name) // It is embedded.
		content[target] = image.File{Content: text}
	}
	for _, program := range []string{"kubeadm", "kubectl", "kubelet"} {
		content["/usr/bin/"+program] = image.File{From: r.Conda(program)}
	}
	// In a privileged container, these would touch the host's console, disks or kernel.
	for _, unit := range []string{
		"getty.target", "console-getty.service", "apt-daily.timer", "apt-daily-upgrade.timer", "fstrim.timer", "e2scrub_all.timer", "e2scrub_reap.service",
		"systemd-binfmt.service", "systemd-modules-load.service", "systemd-pstore.service", "systemd-random-seed.service", "systemd-remount-fs.service",
		"systemd-sysctl.service", "proc-sys-fs-binfmt_misc.automount", "sys-kernel-config.mount", "sys-kernel-debug.mount", "sys-kernel-tracing.mount",
	} {
		content[units+unit] = image.File{Link: "/dev/null"}
	}
	return content
}

// debian returns a tar file of Debian 12 with the given packages, from the host's own mirror if it names one.
func (r Recipe) debian(ctx context.Context, variant string, packages ...string) (string, error) {
	include := strings.Join(packages, ",")
	archive := filepath.Join(r.Cache, "images", fmt.Sprintf("debian-%s-%.6x.tar", variant, sha256.Sum256([]byte(include))))
	if shell.Exists(archive) {
		return archive, nil
	}
	log.Printf("Installing Debian with %s", include)
	if err := os.MkdirAll(filepath.Dir(archive), 0o755); err != nil {
		return "", err
	}
	command := []string{"mmdebstrap", "--quiet", "--format=tar", "--variant=" + variant, "--include=" + include, "bookworm", archive + ".new"}
	const sources = "/etc/apt/sources.list.d/debian.sources"
	if text, _ := os.ReadFile(sources); strings.Contains(string(text), "bookworm") {
		command = append(command, sources)
	}
	if _, err := shell.Run(ctx, command...); err != nil {
		return "", err
	}
	return archive, os.Rename(archive+".new", archive)
}
