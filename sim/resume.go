package sim

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/persist"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// KubeconfigFile is the name of the administrator's kubeconfig in the folder of a simulator with [Options.Resume]. The
// file is there from when the simulator is ready until it stops.
const KubeconfigFile = "kubeconfig"

// CheckDir returns an error unless a folder is missing, empty or that of a simulator which can be resumed. A command
// calls it before it gives a user's folder to [Options.Dir], since the simulator overwrites files there.
func CheckDir(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil && len(entries) > 0 && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return strings.TrimSuffix(e.Name(), ".new") == persist.FileName }) {
		return fmt.Errorf("%s holds other files, such as %s: name a new or empty folder, or that of an earlier run", dir, entries[0].Name())
	}
	return err
}

func (c *Cluster) writeKubeconfig() error {
	if !c.opts.Resume {
		return nil
	}
	content, err := c.Kubeconfig()
	if err != nil {
		return err
	}
	// It appears whole, since scripts wait for it.
	name := filepath.Join(c.opts.Dir, KubeconfigFile)
	if err := os.WriteFile(name+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(name+".new", name)
}

func (c *Cluster) removeKubeconfig() error {
	if !c.opts.Resume {
		return nil
	}
	if err := os.Remove(filepath.Join(c.opts.Dir, KubeconfigFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// markPodsStopped takes the readiness and the address from each pod that ran in an earlier simulator, before any client
// can see them.
func markPodsStopped(s *store.Store) {
	pods := corev1.Resource("pods")
	for _, stored := range store.All[*corev1.Pod](s, pods, "") {
		if stored.Status.Phase != corev1.PodRunning {
			continue
		}
		pod := stored.DeepCopy()
		pod.Status.PodIP, pod.Status.PodIPs = "", nil
		for i := range pod.Status.Conditions {
			if c := &pod.Status.Conditions[i]; c.Type == corev1.PodReady || c.Type == corev1.ContainersReady {
				c.Status, c.LastTransitionTime = corev1.ConditionFalse, metav1.Now().Rfc3339Copy()
			}
		}
		s.Swap(pods, stored, pod)
	}
}
