package scene

import (
	"cmp"
	"context"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
)

// History is the record up to now, with what the clients know and what was last read.
func (s *Scene) History() recorder.History { return s.withClientData(s.Recorder.Sync()) }

func (s *Scene) withClientData(h recorder.History) recorder.History {
	for i, c := range s.Clusters {
		h.Clusters[i].Writes, h.Clusters[i].Reading, h.Clusters[i].Window = c.Ledger.Writes(), c.Reading, c.Window
		if c.Workload != nil {
			h.Clusters[i].Calls, h.Clusters[i].HasClients = c.Workload.History(), true
		}
	}
	return h
}

// Recorded is a cluster as far as the record has come. It is cheap, and lacks what the clients know.
func (c *Cluster) Recorded() (recorder.History, recorder.Cluster) {
	h := c.scene.Recorder.History()
	return h, h.Clusters[c.Index]
}

// startRecording gives the scene a client whose deletions the recorder knows for the scenario's own.
func (s *Scene) startRecording(kube client.WithWatch) error {
	s.Recorder = recorder.New(s.Ctx, kube, s.Pace)
	s.Kube = interceptor.NewClient(kube, interceptor.Funcs{Delete: func(ctx context.Context, kube client.WithWatch, o client.Object, options ...client.DeleteOption) error {
		if _, ok := o.(*corev1.Namespace); ok {
			s.Recorder.ExcuseNamespace(o.GetName(), true)
		}
		// A deletion goes by name, and the caller's copy may be of an earlier object or have no UID.
		if now := o.DeepCopyObject().(client.Object); kube.Get(ctx, client.ObjectKeyFromObject(o), now) == nil {
			s.Recorder.Excuse(now)
		}
		return kube.Delete(ctx, o, options...)
	}})
	return s.Recorder.Watch("", &corev1.PersistentVolumeList{}, &storagev1.StorageClassList{})
}

func (s *Scene) recordNamespace(name string) error {
	return s.Recorder.Watch(name, &v1alpha1.EtcdClusterList{}, &v1alpha1.EtcdBackupList{},
		&corev1.PodList{}, &corev1.PersistentVolumeClaimList{}, &appsv1.StatefulSetList{}, &batchv1.JobList{})
}

// Changes are those of a cluster's objects since it began or was brought back, as far as they have been received.
func (c *Cluster) Changes() recorder.Changes {
	h, cluster := c.Recorded()
	return h.Changes.Of(cluster).Where(func(change recorder.Change) bool { return !change.At.Before(cmp.Or(c.RestoredAt, cluster.Began)) })
}

// Statuses are all that a cluster has had.
func (c *Cluster) Statuses() (all []v1alpha1.EtcdClusterStatus) {
	for _, cluster := range recorder.States[*v1alpha1.EtcdCluster](c.Changes()) {
		all = append(all, cluster.Status)
	}
	return all
}
