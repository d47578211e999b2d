package objects

import (
	"context"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/internal/migration/legacy"
)

// onlyPods is a namespace that can be listed, and has nothing but pods.
type onlyPods struct {
	client.Client
	pods []metav1.PartialObjectMetadata
}

func (c onlyPods) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	if pods, ok := list.(*metav1.PartialObjectMetadataList); ok && pods.Kind == "PodList" {
		pods.Items = c.pods
	}
	return nil
}

func TestNoPodIsHandedToAnObjectThatHasFoundedAnotherCluster(t *testing.T) {
	made := time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)
	for age, refused := range map[time.Duration]bool{-time.Hour: false, time.Second: true} {
		m := &Pair{From: legacy.CoreOS, Old: &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"paused": true}}}}
		m.Name, m.Old.Object["status"] = "demo", map[string]any{"phase": phaseRunning}
		m.Old.SetUID("again")
		m.Old.SetCreationTimestamp(metav1.NewTime(made))
		m.Client = onlyPods{pods: []metav1.PartialObjectMetadata{
			{ObjectMeta: metav1.ObjectMeta{Name: "demo-old", Annotations: map[string]string{annotationPrevious: `{"version":1,"cluster":"demo","owner":{"uid":"first"}}`}}},
			// An older one was handed back by a revert that was cut off.
			{ObjectMeta: metav1.ObjectMeta{Name: "demo-owned", CreationTimestamp: metav1.NewTime(made.Add(age)), OwnerReferences: []metav1.OwnerReference{{UID: "again"}}}},
		}}
		if err := m.PrepareHandBack(t.Context()); (err != nil) != refused || refused && !strings.Contains(err.Error(), "delete Pod demo-owned,") {
			t.Errorf("a pod that was made %s after the object gives: %v", age, err)
		}
	}
}
