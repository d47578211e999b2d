// Diary shows the simulator as a library: a tiny controller keeps a file on a PVC, and the file outlives the pod that
// wrote it.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/holdfast-etcd/holdfast/sim"
)

var scribe = sim.Program{Name: "scribe", Main: func() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	path, entry := os.Args[1], os.Args[2]
	diary, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		log.Fatal(err)
	}
	diary = fmt.Appendln(diary, entry)
	if err := os.WriteFile(path, diary, 0o644); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%q\n", diary)
	<-ctx.Done()
}}

func main() {
	sim.Main(scribe)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	cluster, err := sim.Start(ctx, sim.Options{
		Images:    []sim.Image{{Name: image, Entrypoint: []string{"/scribe"}, Files: map[string]string{"/scribe": scribe.Name}}},
		Manifests: [][]byte{[]byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: diary}, data: {entry: I woke up}}")},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()

	ctrl.SetLogger(logr.Discard())
	manager, err := ctrl.NewManager(cluster.Config(), ctrl.Options{
		Metrics: server.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
	})
	if err != nil {
		return err
	}
	if err := addKeeper(manager); err != nil {
		return err
	}
	stopped := make(chan error)
	go func() { stopped <- manager.Start(ctx) }()
	err = killAndWatch(ctx, kubernetes.NewForConfigOrDie(cluster.Config()))
	cancel()
	return errors.Join(err, <-stopped)
}

// killAndWatch prints the diary as the first pod sees it, and as the pod that replaces it does.
func killAndWatch(ctx context.Context, client kubernetes.Interface) error {
	pods := client.CoreV1().Pods("default")
	var previous string
	show := func(ctx context.Context) (bool, error) {
		text, err := pods.GetLogs("diary", &corev1.PodLogOptions{}).DoRaw(ctx)
		if err != nil || !strings.HasSuffix(string(text), "\n") || string(text) == previous {
			return false, nil
		}
		previous = string(text)
		fmt.Print("the pod reads ", previous)
		return true, nil
	}
	if err := wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, show); err != nil {
		return fmt.Errorf("waiting for the first pod: %w", err)
	}
	if err := pods.Delete(ctx, "diary", metav1.DeleteOptions{}); err != nil {
		return err
	}
	fmt.Println("the pod is deleted")
	if err := wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, show); err != nil {
		return fmt.Errorf("waiting for a pod that finds the diary: %w", err)
	}
	return nil
}
