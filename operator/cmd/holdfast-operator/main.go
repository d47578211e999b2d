// Command holdfast-operator runs etcd clusters on Kubernetes.
package main

import (
	"flag"
	"fmt"
	"os"

	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/holdfast-etcd/holdfast/operator/internal/version"
	"github.com/holdfast-etcd/holdfast/operator/manager"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "holdfast-operator:", err)
		os.Exit(1)
	}
}

func run() error {
	options, logging := manager.Defaults(), zap.Options{}
	options.BindFlags(flag.CommandLine)
	logging.BindFlags(flag.CommandLine)
	printVersion := flag.Bool("version", false, "print the version and exit")
	flag.Parse()
	if flag.NArg() > 0 {
		return fmt.Errorf("%q is not a flag", flag.Arg(0))
	}
	if *printVersion {
		fmt.Println(version.Version)
		return nil
	}
	options.Log = zap.New(zap.UseFlagOptions(&logging))
	log.SetLogger(options.Log)
	klog.SetLogger(options.Log)
	cfg, err := config.GetConfig()
	if err != nil {
		return err
	}
	return manager.Run(signals.SetupSignalHandler(), cfg, options)
}
