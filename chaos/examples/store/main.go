// Command store is a small operator in which to try holdfast-chaos. A Store has a number of members, each a pod with a
// claim. The flag --bugs plants up to five bugs, one for each fault of a hunt.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// bugs says which bugs are planted. Each field is named after the fault that brings its bug out.
type bugs struct{ crash, lostAnswer, staleView, unobserved, twoLeaders bool }

func (b *bugs) set(names string) error {
	known := map[string]*bool{"crash": &b.crash, "lost-answer": &b.lostAnswer, "stale-view": &b.staleView, "unobserved": &b.unobserved, "two-leaders": &b.twoLeaders}
	for name := range strings.SplitSeq(names, ",") {
		if known[name] == nil {
			return fmt.Errorf("there is no bug %q", name)
		}
		*known[name] = true
	}
	return nil
}

func main() {
	var planted bugs
	flag.Func("bugs", "the bugs to plant, with commas: crash, lost-answer, stale-view, unobserved, two-leaders", planted.set)
	flag.Parse()
	ctrl.SetLogger(klog.Background())
	if err := run(planted); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(planted bugs) error {
	scheme := runtime.NewScheme()
	config, err := ctrl.GetConfig()
	if err := errors.Join(err, corev1.AddToScheme(scheme)); err != nil {
		return err
	}
	addToScheme(scheme)
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Scheme: scheme, LeaderElection: true, LeaderElectionID: "store-operator", Metrics: metricsserver.Options{BindAddress: "0"},
	})
	if err != nil {
		return err
	}
	r := &reconciler{Client: manager.GetClient(), live: manager.GetAPIReader(), bugs: planted, done: map[string]int64{}}
	if err := ctrl.NewControllerManagedBy(manager).For(&Store{}).Owns(&corev1.Pod{}).Owns(&corev1.PersistentVolumeClaim{}).Complete(r); err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}
