// Package evidence saves what a person needs to understand a scenario that did not pass.
package evidence

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
)

// Sources holds the Kubernetes clients, the operator's log and the recorded history that [Save] draws on.
type Sources struct {
	Kube        client.Client
	Core        kubernetes.Interface
	Namespaces  []string
	OperatorLog []byte
	History     recorder.History
	// Objects selects the API objects to save, in the state that they have when Save is called.
	Objects []Selection
}

// Selection is an empty list of some kind of object, and the option that selects the objects to save.
type Selection struct {
	List   client.ObjectList
	Option client.ListOption
}

// Save writes logs, events, API objects and the recorded history to an existing folder. It carries on after an error.
func Save(ctx context.Context, dir string, from Sources) error {
	files := map[string][]byte{"operator.log": from.OperatorLog, "record.log": recordLog(from.History), "objects.yaml": nil, "events.log": nil}
	var errs []error
	for _, c := range from.History.Clusters {
		for _, call := range c.Calls {
			files["history.log"] = fmt.Appendln(files["history.log"], call)
		}
		for _, call := range c.LeaseCalls {
			files["leases.log"] = fmt.Appendln(files["leases.log"], call)
		}
		for i, watch := range c.Watches {
			for _, response := range watch {
				files["watches.log"] = fmt.Appendln(files["watches.log"], "watcher", i, response)
			}
		}
	}
	for _, selection := range from.Objects {
		listErr := from.Kube.List(ctx, selection.List, selection.Option)
		content, err := yaml.Marshal(selection.List)
		files["objects.yaml"], errs = fmt.Appendf(files["objects.yaml"], "---\n%s", content), append(errs, listErr, err)
	}
	for _, namespace := range from.Namespaces {
		errs = append(errs, from.addEvents(ctx, namespace, files), from.addLogs(ctx, namespace, files))
	}
	for name, content := range files {
		errs = append(errs, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return errors.Join(errs...)
}

func (from Sources) addEvents(ctx context.Context, namespace string, files map[string][]byte) error {
	var events corev1.EventList
	err := from.Kube.List(ctx, &events, client.InNamespace(namespace))
	slices.SortStableFunc(events.Items, func(a, b corev1.Event) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	for _, e := range events.Items {
		files["events.log"] = fmt.Appendf(files["events.log"], "%s %s %s/%s %s: %s\n",
			e.CreationTimestamp.Format("15:04:05"), e.Type, e.InvolvedObject.Kind, e.InvolvedObject.Name, e.Reason, e.Message)
	}
	return err
}

func (from Sources) addLogs(ctx context.Context, namespace string, files map[string][]byte) error {
	var pods corev1.PodList
	err := from.Kube.List(ctx, &pods, client.InNamespace(namespace))
	for _, pod := range pods.Items {
		for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			for suffix, previous := range map[string]bool{".log": false, ".previous.log": true} {
				log, err := from.Core.CoreV1().Pods(namespace).GetLogs(pod.Name, &corev1.PodLogOptions{Container: c.Name, Previous: previous}).DoRaw(ctx)
				if err == nil && len(log) > 0 {
					files[namespace+"."+pod.Name+"."+c.Name+suffix] = log
				}
			}
		}
	}
	return err
}
