package sim_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/holdfast-etcd/holdfast/sim"
	"github.com/holdfast-etcd/holdfast/sim/internal/testprogram"
)

func (s site) claim(name, size, more string) {
	s.t.Helper()
	s.apply(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}, %s}}`, name, size, more)
}

// podOn runs steps of package testprogram in a pod that has the claim of its own name at /data.
func (s site) podOn(name, steps string) {
	s.t.Helper()
	s.pod(name, fmt.Sprintf(`image: %q, args: [%s], volumeMounts: [{name: d, mountPath: /data}]`, testprogram.Image, steps), `volumes: [{name: d, persistentVolumeClaim: {claimName: `+name+`}}]`)
}

func TestAClaimIsMadeFromASnapshotOrFromAnotherClaim(t *testing.T) {
	s := newSite(t, sim.Options{Images: testImages(), VolumeSnapshots: true})
	snapshots := dynamic.NewForConfigOrDie(s.Config()).Resource(schema.GroupVersionResource{Group: "snapshot.storage.k8s.io", Version: "v1", Resource: "volumesnapshots"}).Namespace("default")
	s.claim("first", "2Mi", "")
	s.podOn("first", `"write=/data/f,early", say=written`)
	s.awaitLog("first", "written")
	s.apply(`{apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshot, metadata: {name: s}, spec: {source: {persistentVolumeClaimName: first}}}`)
	waitUntil(t, func() error {
		taken, err := snapshots.Get(t.Context(), "s", metav1.GetOptions{})
		if err == nil && !strings.Contains(fmt.Sprint(taken.Object["status"]), "readyToUse:true restoreSize:2Mi") {
			return fmt.Errorf("its status is %v", taken.Object["status"])
		}
		return err
	})
	require.Empty(t, s.exec("first", testprogram.Name, "write=/data/f,late", "exit=0"))

	const fromSnapshot = `dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: s}`
	for name, c := range map[string]struct{ source, want string }{"restored": {fromSnapshot, "early\n"}, "cloned": {`dataSource: {kind: PersistentVolumeClaim, name: first}`, "late\n"}} {
		s.claim(name, "2Mi", c.source)
		s.podOn(name, "show=/data/f")
		require.Equal(t, c.want, s.awaitLog(name, "\n"))
	}
	s.claim("small", "1Mi", "storageClassName: shared, "+fromSnapshot)
	waitUntil(t, func() error {
		events, err := s.client.CoreV1().Events("default").List(t.Context(), metav1.ListOptions{FieldSelector: "involvedObject.name=small"})
		if err == nil && !strings.Contains(events.String(), "1Mi is less than the size 2Mi") {
			return errors.New("no event says that the claim is too small")
		}
		return err
	})

	require.NoError(t, snapshots.Delete(t.Context(), "s", metav1.DeleteOptions{}))
	waitUntil(t, func() error {
		if left, err := os.ReadDir(filepath.Join(s.Dir(), "snapshots")); err != nil || len(left) > 0 {
			return fmt.Errorf("the snapshots' folder has %v (%w)", left, err)
		}
		return nil
	})
}
