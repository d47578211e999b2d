package backup

import (
	"context"
	"fmt"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps/cluster"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps/data"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/traffic"
)

func restoringSteps() []step.Step {
	return step.Topic("Restoring", true,
		step.New(`the etcd cluster `+step.Name+` with (\d+) members? is restored from (the claim and path of )?backup `+step.Name, `the etcd cluster "copy" with 3 members is restored from backup "nightly"`, restoreFrom),
		step.New(`every key of (?:backup `+step.Name+`|the file) is readable on every member`, `every key of backup "nightly" is readable on every member`, hasKeysOf),
		step.New(`the cluster has (\d+) keys`, `the cluster has 100 keys`, hasKeys),
		step.New(`a watcher (\d+) revisions ahead of backup `+step.Name+` is told to list again`, `a watcher 1000000 revisions ahead of backup "nightly" is told to list again`, watcherAhead),
		step.New(`status gives the restore as (Pending|Done|Skipped)`, `status gives the restore as Done`, restoreReported),
		step.New(`no member has started etcd`, `no member has started etcd`, nothingStarted),
		step.New(`the scenario goes on in a new namespace`, `the scenario goes on in a new namespace`, moveNamespace),
	)
}

func restoreFrom(s *scene.Scene, name string, size int, byPath, backup string) error {
	from := fmt.Sprintf("backupName: %q", backup)
	if byPath != "" {
		// Take the claim and path from the recorded history, since the EtcdBackup may have been deleted with its
		// namespace.
		from = ""
		for _, b := range recorder.States[*v1alpha1.EtcdBackup](s.Recorder.Sync().Changes) {
			if b.Name == backup && b.Status.Path != "" {
				from = fmt.Sprintf("claimName: %q, path: %q", b.Status.ClaimName, b.Status.Path)
			}
		}
	}
	if from == "" {
		return fmt.Errorf("no backup %s has had a snapshot", backup)
	}
	return cluster.Create(s, name, fmt.Sprintf("{size: %d, storage: {volumeSize: 1Gi}, restore: {%s}}", size, from))
}

// hasKeysOf checks that the cluster has the keys of a backup. It adds them to the cluster's acknowledged writes, so
// that later checks for lost data require them too.
func hasKeysOf(s *scene.Scene, backup string) error {
	if backup == "" {
		backup = theFile
	}
	promised := stateOf(s).promised[backup]
	if promised == nil {
		return fmt.Errorf("no earlier step has made %s", backup)
	}
	s.Cluster.Ledger.Include(promised)
	return data.EveryKeyReadable(s)
}

func hasKeys(s *scene.Scene, count int64) error {
	return s.Cluster.EachView(fmt.Sprint(count, " keys"), func(pod string, _ traffic.View) error {
		return s.Cluster.Members.Call(s.Ctx, pod, func(ctx context.Context, etcd traffic.Member) error {
			all, err := etcd.Range(ctx, &pb.RangeRequest{Key: []byte{0}, RangeEnd: []byte{0}, CountOnly: true})
			if err == nil && all.Count != count {
				return scene.PermanentError{Err: fmt.Errorf("%s has %d", pod, all.Count)}
			}
			return err
		})
	})
}

func watcherAhead(s *scene.Scene, ahead int64, backup string) error {
	b, err := getBackup(s, backup)
	if err != nil {
		return err
	}
	return s.Cluster.EachView("a watch to be cancelled as compacted", func(pod string, _ traffic.View) error {
		return s.Cluster.Members.Call(s.Ctx, pod, data.WatchIsCompacted(b.Status.Revision, ahead))
	})
}

func restoreReported(s *scene.Scene, state string) error {
	return s.Cluster.AwaitStatus("the restore to be "+state, func(c *v1alpha1.EtcdCluster) error {
		return scene.Expect(c.Status.Restore != nil && string(c.Status.Restore.State) == state, "%+v", c.Status.Restore)
	})
}

func nothingStarted(s *scene.Scene) error {
	return s.Consistently("no member to run etcd", 3*s.Pace.Quiet, func() error {
		for _, pod := range s.Cluster.EveryPod() {
			if v, err := s.Cluster.Members.View(s.Ctx, pod); err == nil {
				return fmt.Errorf("%s serves cluster %s", pod, v.ClusterID)
			}
		}
		return scene.Expect(!slices.ContainsFunc(s.Cluster.Statuses(), func(old v1alpha1.EtcdClusterStatus) bool { return old.ClusterID != "" }), "status has had a cluster ID")
	})
}

func moveNamespace(s *scene.Scene) error {
	_, err := s.NewNamespace(metav1.ObjectMeta{GenerateName: "holdfast-", Labels: map[string]string{scene.PodSecurity: "restricted"}})
	last := len(s.Namespaces) - 1
	s.Namespaces[0], s.Namespaces[last] = s.Namespaces[last], s.Namespaces[0]
	return err
}
