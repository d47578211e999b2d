//go:build linux

// Command test-provisioner gives a kind cluster volumes that fill up and grow. It is for tests only.
package main

import (
	"flag"
	"log"

	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/holdfast-etcd/holdfast/tools/internal/provisioner"
)

func main() {
	root := flag.String("root", "", "a folder whose mounts every node sees at the same path")
	flag.Parse()
	if *root == "" {
		log.Fatal("--root is required")
	}
	logf.SetLogger(klog.Background())
	if err := provisioner.Run(signals.SetupSignalHandler(), config.GetConfigOrDie(), provisioner.Tmpfs(*root)); err != nil {
		log.Fatal(err)
	}
}
