package kubelet

import (
	"context"
	"path/filepath"
	"time"

	"github.com/holdfast-etcd/holdfast/sim/internal/disk"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/cri"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/kubelet/lifecycle"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/kubelet/podenv"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/kubelet/podlog"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/network"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/pagecache"
)

// start creates and starts a new run of a container. It returns an error if the container cannot be configured. A
// command that cannot be executed returns no error, but a Run that has already failed.
func (w *worker) start(ctx context.Context, c *container) (*lifecycle.Run, error) {
	run := lifecycle.Config{
		Pod: w.pod, Spec: c.spec(w.pod), Endpoint: w.endpoint.Load(), Began: time.Now(),
		Speed: w.Speed, Recorder: w.Recorder, Changed: w.wake,
	}
	number := c.restarts
	if c.current.Load() != nil {
		number++
		// Refresh the projected volumes, so that a restarted container sees current files. If that fails, the old files
		// stay and an Event says why.
		_ = w.volumes.RefreshProjections(ctx, w.pod, true)
	}
	config, err := w.configure(ctx, c)
	if err != nil {
		return nil, err
	}
	w.PageCache.Mount(pagecache.Container{Pod: w.pod.UID, Node: w.pod.Spec.NodeName, Volumes: w.volumes.Writable(), Mounts: config.Mounts.Table()})
	if run.Container, err = w.Runtime.Create(config); err != nil {
		return nil, err
	}
	if run.Log, err = podlog.Create(w.logFile(w.pod, c.name, number), run.Container.OutputFilter()); err != nil {
		return nil, err
	}
	run.Mounts, run.FullMount = config.Mounts, w.volumes.FullMount(w.pod, run.Spec)
	return lifecycle.Start(ctx, run), nil
}

// configure resolves a container's variables, command and mounts for the runtime. It also removes the files of the
// previous run, since each start on a real node gets a fresh root.
func (w *worker) configure(ctx context.Context, c *container) (cri.Config, error) {
	spec, endpoint, dir := c.spec(w.pod), w.endpoint.Load(), w.containerDir(c)
	env, err := w.resolver.Variables(ctx, w.withAddresses(w.pod, endpoint), spec)
	if err != nil {
		return cri.Config{}, err
	}
	mounts, err := w.volumes.ContainerMounts(dir, spec, env)
	if err != nil {
		return cri.Config{}, err
	}
	if _, set := env["HOSTNAME"]; !set {
		env["HOSTNAME"] = network.Hostname(w.pod)
	}
	if err := disk.RemoveAll(dir); err != nil {
		return cri.Config{}, err
	}
	return cri.Config{
		Pod: w.pod, Spec: spec, Init: c.role == initContainer, Env: env, Mounts: mounts.ForRuntime(), Endpoint: endpoint,
		Command: podenv.ExpandAll(spec.Command, env), Args: podenv.ExpandAll(spec.Args, env),
	}, mounts.Prepare()
}

func (w *worker) containerDir(c *container) string {
	return filepath.Join(w.Layout.Pod(w.latest.Load()), "containers", c.name)
}
