//go:build e2e

package e2e

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"sigs.k8s.io/e2e-framework/pkg/env"
	"sigs.k8s.io/e2e-framework/pkg/envconf"

	"github.com/holdfast-etcd/holdfast/tools/internal/cluster"
)

var (
	kind             *cluster.Cluster
	environment      env.Environment
	all, smoke, keep bool
)

func TestMain(m *testing.M) {
	flag.Parse()
	if err := configure(); err != nil {
		log.Fatal(err)
	}
	// An interrupt ends the tests, so that the cluster is still taken down. A second one ends this process.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	var err error
	if environment, err = env.NewWithContext(ctx, envconf.New()); err != nil {
		log.Fatal(err)
	}
	// A cluster that existed before the tests is one that someone has kept, so it is not taken down.
	keep = keep || kind.IsUp()
	code := environment.Setup(func(ctx context.Context, config *envconf.Config) (context.Context, error) {
		config.WithKubeconfigFile(kind.Kubeconfig())
		return ctx, setUp(ctx)
	}).Run(m)
	if err := finish(context.WithoutCancel(ctx), code != 0 && ctx.Err() == nil); err != nil {
		log.Fatal(err)
	}
	os.Exit(code)
}

func configure() (err error) {
	for variable, value := range map[string]*bool{"ALL": &all, "SMOKE": &smoke, "KEEP": &keep} {
		if *value, _, err = cluster.Flag(variable); err != nil {
			return err
		}
	}
	if all && smoke {
		return errors.New("ALL=1 and SMOKE=1 contradict each other")
	}
	kind, err = cluster.Open()
	return err
}

func setUp(ctx context.Context) error {
	reused := kind.IsUp()
	if err := kind.Up(ctx); err != nil {
		return err
	}
	if reused {
		if err := kind.LoadTestPrograms(ctx); err != nil {
			return err
		}
	}
	return kind.LoadOperator(ctx)
}

func finish(ctx context.Context, failed bool) error {
	if failed && kind.Exists() {
		dir := filepath.Join(kind.Root, "dist", "e2e-logs", time.Now().Format("20060102-150405"))
		if err := kind.SaveLogs(ctx, dir); err != nil {
			log.Print("Not every log could be saved: ", err)
		}
		log.Print("The cluster's logs are in ", dir)
	}
	if keep {
		log.Printf("The cluster is kept until make kind-down: export KUBECONFIG=%s", kind.Kubeconfig())
		return nil
	}
	return kind.Down(ctx)
}

// run passes a program's output on as it comes, and lets the program clean up if ctx ends.
func run(ctx context.Context, t *testing.T, dir string, argv ...string) {
	t.Helper()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = filepath.Join(kind.Root, dir), os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), "KUBECTL="+kind.KubectlPath())
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, time.Minute
	if err := cmd.Run(); err != nil {
		t.Errorf("%v: %v", argv, err)
	}
}
