package deployment

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
)

// The files in testdata/release are what commit 3bf27b7 stored for a cluster of three with no spec.tls. The key "before"
// was written, the backup "nightly" taken, and the key "after" written. They are never to be made again with later code.
const releaseDir = "testdata/release/"

func TestWhatTheReleaseStoredOpensWholeWithNoRestart(t *testing.T) {
	s := newSite(t, testSpeed)
	s.installManifests()
	s.loadRelease()
	s.await(func() error {
		if ready := slices.DeleteFunc(s.pods("default"), func(pod corev1.Pod) bool { return !recorder.Ready(&pod) }); len(ready) != 3 {
			return fmt.Errorf("%d pods are ready", len(ready))
		}
		return nil
	})
	pods, was := s.podUIDs("default"), s.cluster("default", "demo").Status

	s.runManager(usualNamespace)
	s.await(func() error {
		// The stored status says Ready. The release did not describe its claims, so this shows the new manager at work.
		var claim corev1.PersistentVolumeClaim
		s.must(s.client.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: "etcd-data-demo-0"}, &claim))
		if claim.Annotations["etcd.holdfast.dev/contents"] == "" {
			return errors.New("the manager has not read the members")
		}
		return nil
	})
	s.awaitSettled("default")
	if now := s.cluster("default", "demo").Status; now.ClusterID != was.ClusterID || now.Endpoint != was.Endpoint || now.TLS.Encryption != v1alpha1.EncryptionNone {
		t.Errorf("the cluster was %+v\nand is %+v", was, now)
	}
	s.expectEtcdctl("demo", "after\nbackup\nbefore\nbackup\n", "get", "--prefix", "")

	s.apply(`{apiVersion: etcd.holdfast.dev/v1alpha1, kind: EtcdCluster, metadata: {name: copy, namespace: default},
  spec: {size: 1, version: v3.7.4, restore: {backupName: nightly}}}`)
	s.awaitSettled("default")
	s.expectEtcdctl("copy", "before\nbackup\n", "get", "--prefix", "")

	s.must(s.client.Delete(t.Context(), s.cluster("default", "copy")))
	s.awaitGone("default", "copy")
	s.await(func() error {
		if now := s.podUIDs("default"); now != pods {
			return fmt.Errorf("the pods were %s, and are %s", pods, now)
		}
		return nil
	})
	for _, pod := range s.pods("default") {
		if recorder.Restarts(&pod) > 0 {
			t.Errorf("pod %s has restarted", pod.Name)
		}
	}
}

// loadRelease creates the objects and volumes that the earlier release has stored. It creates the StatefulSet last, once
// the volumes have their files.
func (s *site) loadRelease() {
	content, err := os.ReadFile(releaseDir + "objects.json")
	s.must(err)
	var objects []*unstructured.Unstructured
	s.must(json.Unmarshal(content, &objects))
	// The other objects name the cluster by its UID, which cannot be chosen.
	oldUID := objects[0].GetUID()
	s.createWithStatus(objects[0])
	s.must(json.Unmarshal(bytes.ReplaceAll(content, []byte(oldUID), []byte(s.cluster("default", "demo").UID)), &objects))

	volumes, err := zip.OpenReader(releaseDir + "volumes.zip")
	s.must(err)
	defer volumes.Close()
	for _, o := range objects[1:] {
		if o.GetKind() == "StatefulSet" {
			defer s.createWithStatus(o)
			continue
		}
		if s.createWithStatus(o); o.GetKind() == "PersistentVolumeClaim" {
			files, err := fs.Sub(volumes, o.GetName())
			s.must(err)
			s.must(os.CopyFS(s.volumeDir(client.ObjectKeyFromObject(o)), files))
		}
	}
}

func (s *site) createWithStatus(o *unstructured.Unstructured) {
	status, has := o.Object["status"]
	o.SetUID("")
	if s.must(s.client.Create(s.Context(), o)); has {
		o.Object["status"] = status
		s.must(s.client.Status().Update(s.Context(), o))
	}
}

func (s *site) volumeDir(key client.ObjectKey) string {
	var claim corev1.PersistentVolumeClaim
	s.await(func() error {
		if s.must(s.client.Get(s.Context(), key, &claim)); claim.Status.Phase != corev1.ClaimBound {
			return fmt.Errorf("claim %s is not bound", key.Name)
		}
		return nil
	})
	dir, err := s.sim.VolumePath(claim.Spec.VolumeName)
	s.must(err)
	return dir
}
