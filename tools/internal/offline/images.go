package offline

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/holdfast-etcd/holdfast/tools/internal/image"
	"github.com/holdfast-etcd/holdfast/tools/internal/shell"
)

// loader is the dynamic loader. conda-forge's Kubernetes programs need it in their images, though they load no library.
const loader = "/lib64/ld-linux-x86-64.so.2"

// program describes an image whose entry point is one program of the host.
func program(at, from string) image.Spec {
	return image.Spec{Arch: runtime.GOARCH, Uncompressed: true, Config: v1.Config{Entrypoint: []string{at}}, Files: map[string]image.File{at: {From: from}, loader: {From: loader}}}
}

// controlPlane builds the images of the control plane. They get the tags that kubeadm asks for, which for etcd and
// CoreDNS are not the versions inside.
func (r Recipe) controlPlane(ctx context.Context) (image.Set, error) {
	etcd, err := r.etcd(ctx, OlderEtcd)
	if err != nil {
		return nil, err
	}
	localPath, err := shell.InstallWithOurDependencies(ctx, r.Cache, "local-path-provisioner", "github.com/rancher/local-path-provisioner", "v0.0.37")
	if err != nil {
		return nil, err
	}
	set := image.Set{}
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		err = errors.Join(err, set.Add("registry.k8s.io/"+name+":"+Kubernetes, program("/usr/local/bin/"+name, r.Conda(name))))
	}
	return set, errors.Join(err,
		set.Add("registry.k8s.io/etcd:3.6.5-0", etcd),
		set.Add("localhost/local-path-provisioner:offline", program("/usr/local/bin/local-path-provisioner", localPath)))
}

func (r Recipe) everyNode(ctx context.Context) (image.Set, error) {
	iptables, err := r.debian(ctx, "extract", "iptables")
	if err != nil {
		return nil, err
	}
	proxy := program("/usr/local/bin/kube-proxy", r.Conda("kube-proxy"))
	proxy.Base = iptables
	delete(proxy.Files, loader)
	// Extracting a package runs none of its scripts, which would have made these links.
	for _, name := range []string{"iptables", "iptables-save", "iptables-restore", "ip6tables", "ip6tables-save", "ip6tables-restore"} {
		proxy.Files["/usr/sbin/"+name] = image.File{Link: "xtables-nft-multi"}
	}
	pause, err := busybox(ctx)
	if err != nil {
		return nil, err
	}
	pause.Config = v1.Config{Entrypoint: []string{"/bin/sleep", "2147483647"}}
	set := image.Set{}
	return set, errors.Join(
		set.Add("registry.k8s.io/kube-proxy:"+Kubernetes, proxy),
		set.Add("registry.k8s.io/coredns/coredns:v1.12.1", program("/coredns", r.Conda("coredns"))),
		set.Add("registry.k8s.io/pause:3.10.1", pause))
}

// TestImages builds busybox, and both versions of etcd from their Go modules.
func (r Recipe) TestImages(ctx context.Context) (image.Set, error) {
	box, err := busybox(ctx)
	if err != nil {
		return nil, err
	}
	// The released busybox has flock, and Debian's does not.
	for _, file := range []string{"/usr/bin/flock", "/lib/x86_64-linux-gnu/libc.so.6", loader} {
		box.Files[file] = image.File{From: file}
	}
	set, err := r.EtcdImages(ctx, Etcd, OlderEtcd)
	if err != nil {
		return nil, err
	}
	return set, set.Add(Busybox, box)
}

// etcd describes an image of etcd. Like the released image, it has a command and no entry point.
func (r Recipe) etcd(ctx context.Context, version string) (image.Spec, error) {
	binary, err := shell.Install(ctx, r.Cache, "etcd", "go.etcd.io/etcd/server/v3", version)
	spec := program("/usr/local/bin/etcd", binary)
	spec.Config = v1.Config{Cmd: spec.Config.Entrypoint}
	return spec, err
}

func busybox(ctx context.Context) (image.Spec, error) {
	binary, err := exec.LookPath("busybox")
	if err != nil {
		return image.Spec{}, err
	}
	file, err := elf.Open(binary)
	if err != nil {
		return image.Spec{}, err
	}
	defer file.Close()
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return image.Spec{}, fmt.Errorf("%s needs the host's libraries: install busybox-static", binary)
	}
	applets, err := shell.Run(ctx, binary, "--list")
	spec := image.Spec{Arch: runtime.GOARCH, Uncompressed: true, Config: v1.Config{Cmd: []string{"sh"}}, Files: map[string]image.File{}}
	for _, applet := range strings.Fields(applets) {
		spec.Files["/bin/"+applet] = image.File{Link: "busybox"}
	}
	spec.Files["/bin/busybox"] = image.File{From: binary}
	return spec, err
}
