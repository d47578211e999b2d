package steps

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
)

// SaveEvidence writes logs, events and objects to a folder that exists. It saves all that it can.
func (s *Scene) SaveEvidence(ctx context.Context, dir string) error {
	if s.core == nil {
		return nil
	}
	var errs []error
	save := func(name string, content []byte) {
		errs = append(errs, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	save("operator.log", s.world.OperatorLog(ctx))
	var objects, events, calls []byte
	for _, c := range s.subjects {
		if c.workload != nil {
			for _, call := range c.workload.History() {
				calls = fmt.Appendln(calls, call)
			}
			save("history.log", calls)
		}
	}
	add := func(list client.ObjectList, options ...client.ListOption) {
		listErr := s.kube.List(ctx, list, options...)
		content, err := yaml.Marshal(list)
		objects, errs = fmt.Appendf(objects, "---\n%s", content), append(errs, listErr, err)
	}
	if s.volumes.set != "" {
		add(&v1alpha1.LocalVolumeSetList{})
		add(&corev1.PersistentVolumeList{}, client.MatchingLabels{v1alpha1.LabelVolumeSet: s.volumes.set})
	}
	for _, namespace := range s.namespaces {
		add(&v1alpha1.EtcdClusterList{}, client.InNamespace(namespace))
		add(&v1alpha1.EtcdBackupList{}, client.InNamespace(namespace))
		add(&batchv1.JobList{}, client.InNamespace(namespace))
		lists := belongings()
		for _, list := range lists {
			add(list, client.InNamespace(namespace))
		}
		var told corev1.EventList
		errs = append(errs, s.kube.List(ctx, &told, client.InNamespace(namespace)))
		slices.SortStableFunc(told.Items, func(a, b corev1.Event) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
		for _, e := range told.Items {
			events = fmt.Appendf(events, "%s %s %s/%s %s: %s\n", e.CreationTimestamp.Format("15:04:05"), e.Type, e.InvolvedObject.Kind, e.InvolvedObject.Name, e.Reason, e.Message)
		}
		for _, pod := range lists["Pod"].(*corev1.PodList).Items {
			for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
				for suffix, previous := range map[string]bool{".log": false, ".previous.log": true} {
					log, err := s.core.CoreV1().Pods(namespace).GetLogs(pod.Name, &corev1.PodLogOptions{Container: c.Name, Previous: previous}).DoRaw(ctx)
					if err == nil && len(log) > 0 {
						save(namespace+"."+pod.Name+"."+c.Name+suffix, log)
					}
				}
			}
		}
	}
	save("objects.yaml", objects)
	save("events.log", events)
	return errors.Join(errs...)
}
