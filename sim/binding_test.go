package sim_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/record"

	"github.com/holdfast-etcd/holdfast/sim"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller/scheduler"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller/volume"
)

// runOnStaleVolumes runs controllers whose cache never learns of a change to a PersistentVolume.
func (s site) runOnStaleVolumes(constructors ...func(controller.Env) controller.Runner) {
	const user = "stale"
	faults := s.APIUser(user)
	factory := informers.NewSharedInformerFactory(kubernetes.NewForConfigOrDie(s.ConfigForUser(user, "system:masters")), 0)
	var runners []controller.Runner
	for _, construct := range constructors {
		runners = append(runners, construct(controller.Env{Client: s.client, Informers: factory, Recorder: &record.FakeRecorder{}, Speed: 1, Log: logr.Discard()}))
	}
	ctx, cancel := context.WithCancel(s.t.Context())
	var running sync.WaitGroup
	s.t.Cleanup(func() {
		cancel()
		running.Wait()
		factory.Shutdown()
	})
	factory.StartWithContext(ctx)
	require.NoError(s.t, factory.WaitForCacheSyncWithContext(ctx).Err)
	faults.HoldWatches(corev1.Resource("persistentvolumes"))
	for _, runner := range runners {
		running.Go(func() { runner.Run(ctx) })
	}
}

func TestAVolumeThatIsAvailableIsChosenEvenIfTheCacheIsBehind(t *testing.T) {
	for _, mode := range []string{"Immediate", "WaitForFirstConsumer"} {
		t.Run(mode, func(t *testing.T) {
			s := newSite(t, sim.Options{Disable: []sim.Controller{sim.PersistentVolumes, sim.Scheduler, sim.Kubelet, sim.VolumeProtection}})
			volumes := s.client.CoreV1().PersistentVolumes()
			s.apply(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: static}, provisioner: kubernetes.io/no-provisioner, volumeBindingMode: %s}`, mode)
			for name, size := range map[string]string{"large": "4Gi", "fits": "1Gi"} {
				s.apply(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s},
				  spec: {storageClassName: static, accessModes: [ReadWriteOnce], capacity: {storage: %s}, hostPath: {path: /mnt/%[1]s}}}`, name, size)
			}
			large, err := volumes.Get(t.Context(), "large", metav1.GetOptions{})
			require.NoError(t, err)
			large.Status.Phase = corev1.VolumeAvailable
			_, err = volumes.UpdateStatus(t.Context(), large, metav1.UpdateOptions{})
			require.NoError(t, err)

			s.runOnStaleVolumes(volume.NewBinder, scheduler.New)
			waitUntil(t, func() error {
				fits, err := volumes.Get(t.Context(), "fits", metav1.GetOptions{})
				if err == nil && fits.Status.Phase != corev1.VolumeAvailable {
					return fmt.Errorf("the volume is %s", fits.Status.Phase)
				}
				return err
			})
			s.claim("c", "1Gi", "storageClassName: static")
			s.podOn("c", "")

			var taken []string
			waitUntil(t, func() error {
				all, err := volumes.List(t.Context(), metav1.ListOptions{})
				if err != nil {
					return err
				}
				for _, pv := range all.Items {
					if pv.Spec.ClaimRef != nil {
						taken = append(taken, pv.Name)
					}
				}
				if len(taken) == 0 {
					return errors.New("no volume is taken")
				}
				return nil
			})
			require.Equal(t, []string{"fits"}, taken)
		})
	}
}
