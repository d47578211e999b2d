package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"github.com/go-logr/logr/funcr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/holdfast-etcd/holdfast/sim"
	"github.com/holdfast-etcd/holdfast/sim/internal/manifest"
)

// flags are what both commands take. There is one for each field of sim.Options.
type flags struct {
	options                    sim.Options
	images, manifests, disable []string
	verbose                    bool
}

func (f *flags) register(set *pflag.FlagSet) {
	o := &f.options
	set.StringVar(&o.Dir, "dir", "", "keep the cluster in this `folder`, and resume the one that is there (default: a temporary one)")
	set.StringArrayVar(&f.images, "image", nil, "run a program of the host for an image, given as `NAME=EXECUTABLE`; a NAME with no tag matches every tag")
	set.BoolVar(&o.IdleImages, "idle-images", false, "let containers of any other image become ready, or end well in a Job, with no process")
	set.StringArrayVar(&o.CRDPaths, "crds", nil, "install the CRDs in this file or `folder`")
	set.StringArrayVar(&f.manifests, "apply", nil, "apply the objects in this `file`")
	set.StringArrayVar(&o.WebhookPaths, "webhooks", nil, "install the webhook configurations in this file or `folder`, pointed at a server on the host")
	set.StringSliceVar(&f.disable, "disable", nil, "leave out these `controllers`")
	set.BoolVar(&o.Bare, "bare", false, "run only an API server, as envtest does: no controller, node or storage class")
	set.BoolVar(&o.VolumeSnapshots, "volume-snapshots", false, "install the CRDs of volume snapshots, and a default class")
	set.IntVar(&o.Nodes, "nodes", 3, "the number of nodes")
	set.Float64Var(&o.Speed, "speed", 10, "divide Kubernetes' periods and back-offs by this `factor`")
	set.StringVar(&o.ClusterDomain, "cluster-domain", "cluster.local", "the DNS suffix of Services")
	set.BoolVar(&o.IPv6, "ipv6", false, "give pods and Services IPv6 addresses")
	set.BoolVarP(&f.verbose, "verbose", "v", false, "print the simulator's own log, with each sync that fails")
}

// start starts the cluster that the flags describe.
func (f *flags) start(ctx context.Context, cmd *cobra.Command) (*sim.Cluster, error) {
	o := f.options
	switch o.Resume = true; {
	case o.Nodes < 1 || o.Speed == 0:
		return nil, errors.New("--nodes and --speed must be above zero")
	case cmd.Flags().Changed("dir") && o.Dir == "":
		return nil, errors.New("--dir is empty: name a folder")
	case o.Dir != "":
		if err := sim.CheckDir(o.Dir); err != nil {
			return nil, err
		}
	}
	for _, given := range f.images {
		name, executable, _ := strings.Cut(given, "=")
		if _, err := reference.ParseNormalizedNamed(name); err != nil || executable == "" {
			return nil, fmt.Errorf("--image is %q: give an image's name and an executable, such as example.com/operator=./bin/manager", given)
		}
		if slices.ContainsFunc(o.Images, func(other sim.Image) bool { return other.Name == name }) {
			return nil, fmt.Errorf("--image names %s twice", name)
		}
		o.Images = append(o.Images, sim.Image{Name: name, Executable: executable})
	}
	for _, name := range f.disable {
		o.Disable = append(o.Disable, sim.Controller(name))
	}
	// The library names its options in its errors, and a user of this command knows them as flags.
	names := []string{"Options.CRDPaths", "--crds", "Options.WebhookPaths", "--webhooks", "Options.Disable", "--disable", "Options.Speed", "--speed", "Options.ClusterDomain", "--cluster-domain"}
	for i, name := range f.manifests {
		content, err := manifest.ReadFile(name)
		if err != nil {
			return nil, fmt.Errorf("--apply: %w", err)
		}
		o.Manifests, names = append(o.Manifests, content), append(names, fmt.Sprintf("Options.Manifests[%d]", i), name)
	}
	if f.verbose {
		o.Log = funcr.New(func(prefix, args string) { cmd.PrintErrln(prefix, args) }, funcr.Options{Verbosity: 1})
	}
	o.KeepUnsynced = true // No command stops a node.
	cluster, err := sim.Start(ctx, o)
	if err != nil {
		return nil, errors.New(strings.NewReplacer(names...).Replace(err.Error()))
	}
	return cluster, nil
}

// variables returns what a client of the cluster needs in its environment, as NAME=value.
func variables(cluster *sim.Cluster) []string {
	env := []string{"KUBECONFIG=" + filepath.Join(cluster.Dir(), sim.KubeconfigFile)}
	if serving := cluster.WebhookServing(); serving.Port != 0 {
		env = append(env, fmt.Sprint("HOLDFAST_SIM_WEBHOOK_PORT=", serving.Port), "HOLDFAST_SIM_WEBHOOK_CERT_DIR="+serving.CertDir)
	}
	return env
}
