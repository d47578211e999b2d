//go:build linux

// Command test-csi-driver gives a kind cluster volumes that fill up and grow. It is for tests only.
package main

import (
	"flag"
	"log"

	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/holdfast-etcd/holdfast/tools/internal/csidriver"
)

func main() {
	root := flag.String("root", "", "a folder whose mounts every node sees at the same path")
	node := flag.String("node", "", "serve the kubelet of this node, and do not run the controller")
	sockets := flag.String("sockets", "/tmp", "a folder for the controller's socket")
	flag.Parse()
	if *root == "" {
		log.Fatal("--root is required")
	}
	var err error
	if ctx := signals.SetupSignalHandler(); *node != "" {
		err = csidriver.RunNode(ctx, *node, *root)
	} else {
		err = csidriver.RunController(ctx, kubernetes.NewForConfigOrDie(config.GetConfigOrDie()), *sockets, *root)
	}
	if err != nil {
		log.Fatal(err)
	}
}
