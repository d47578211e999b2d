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

// History waits for the watches to catch up, and returns the recorded history together with the etcd clients' writes
// and what was last read from each cluster's members.
func (s *Scene) History() recorder.History { return s.withClientData(s.Recorder.Sync()) }

// withClientData adds to a history what the recorder does not see: the clients' writes and calls, and what the checks have
// read.
func (s *Scene) withClientData(h recorder.History) recorder.History {
	for i, c := range s.Clusters {
		h.Clusters[i].Writes, h.Clusters[i].Reading, h.Clusters[i].Window = c.Ledger.Writes(), c.Reading, c.Window
		if c.Workload != nil {
			h.Clusters[i].Calls, h.Clusters[i].HasClients = c.Workload.History(), true
			h.Clusters[i].Watches, h.Clusters[i].LeaseCalls = c.Workload.Watches(), c.Workload.LeaseCalls()
		}
	}
	return h
}

// Recorded returns the recorded history and this cluster's part of it, without waiting for the watches to catch up. It
// is cheaper than [Scene.History], and lacks the etcd clients' writes and calls.
func (c *Cluster) Recorded() (recorder.History, recorder.Cluster) {
	h := c.scene.Recorder.History()
	return h, h.Clusters[c.Index]
}

// startRecording starts the recorder, and sets Kube to a client that tells the recorder of each deletion that the scenario
// makes.
func (s *Scene) startRecording(kube client.WithWatch) error {
	s.Recorder = recorder.New(s.Ctx, kube, s.Pace)
	s.Kube = interceptor.NewClient(kube, interceptor.Funcs{Delete: func(ctx context.Context, kube client.WithWatch, o client.Object, options ...client.DeleteOption) error {
		if _, ok := o.(*corev1.Namespace); ok {
			s.Recorder.MarkNamespaceDeletion(o.GetName(), true)
		}
		// Read the object to get the UID that has this name now. The caller's copy may be of an earlier object, or have
		// no UID.
		if now := o.DeepCopyObject().(client.Object); kube.Get(ctx, client.ObjectKeyFromObject(o), now) == nil {
			s.Recorder.MarkOwnDeletion(now)
		}
		return kube.Delete(ctx, o, options...)
	}})
	return s.Recorder.Watch("", &corev1.PersistentVolumeList{}, &storagev1.StorageClassList{})
}

func (s *Scene) recordNamespace(name string) error {
	return s.Recorder.Watch(name, &v1alpha1.EtcdClusterList{}, &v1alpha1.EtcdBackupList{}, &v1alpha1.EtcdUserList{},
		&corev1.PodList{}, &corev1.PersistentVolumeClaimList{}, &appsv1.StatefulSetList{}, &batchv1.JobList{})
}

// Changes returns the recorded changes to the cluster's objects since it was created, or since a backup tool restored it.
// The latest may not have been received yet.
func (c *Cluster) Changes() recorder.Changes {
	h, cluster := c.Recorded()
	return h.Changes.Of(cluster).Where(func(change recorder.Change) bool { return !change.At.Before(cmp.Or(c.RestoredAt, cluster.Began)) })
}

// Statuses returns every status that the recorder has seen the EtcdCluster have, oldest first.
func (c *Cluster) Statuses() (all []v1alpha1.EtcdClusterStatus) {
	for _, cluster := range recorder.States[*v1alpha1.EtcdCluster](c.Changes()) {
		all = append(all, cluster.Status)
	}
	return all
}
