package data

import (
	"context"
	"errors"
	"fmt"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/traffic"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// compactionStride is the number of rewrites between two compactions.
const compactionStride = 8

func diskUsageSteps() []step.Step {
	return step.Topic("Data", true,
		step.New(`one key is rewritten with (\d+) MiB in all, and compacted as it goes`, `one key is rewritten with 128 MiB in all, and compacted as it goes`, rewriteKey),
		step.New(`(\d{1,3}) MiB lie set aside on the volume of pod `+step.Name, `24 MiB lie set aside on the volume of pod "demo-0"`, createSetAside, world.NodeAccess),
		step.New(`status shows that member `+step.Name+` has (\d+) MiB set aside`, `status shows that member "demo-0" has 24 MiB set aside`, setAsideReported),
	)
}

// rewriteKey writes one key again and again and compacts as it goes, so that the write-ahead log grows while the database
// stays small.
func rewriteKey(s *scene.Scene, mebibytes int) error {
	if mebibytes > maxMebibytes {
		return fmt.Errorf("a step writes at most %d MiB", maxMebibytes)
	}
	put, writes := &pb.PutRequest{Key: []byte("large/busy"), Value: make([]byte, largeValue)}, mebibytes<<20/largeValue
	for n := range writes {
		err := s.Cluster.Call(fmt.Sprintf("write %d of %d to succeed", n+1, writes), func(ctx context.Context, etcd traffic.Member) error {
			written, err := etcd.Put(ctx, put)
			if err == nil && n%compactionStride == 0 {
				_, err = etcd.Compact(ctx, &pb.CompactionRequest{Revision: written.Header.Revision, Physical: true})
			}
			if errors.Is(err, rpctypes.ErrGRPCCompacted) {
				return nil
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func createSetAside(s *scene.Scene, mebibytes int, name string) error {
	disk, err := s.Cluster.MemberDisk(name)
	if err != nil {
		return err
	}
	return disk.Write(s.Ctx, "set-aside/20200101T000000.000000Z-earlier/data/member/snap/db", make([]byte, mebibytes<<20))
}

func setAsideReported(s *scene.Scene, name string, mebibytes int64) error {
	return s.Cluster.AwaitMemberStatus(fmt.Sprintf("%s to have %d MiB set aside", name, mebibytes), name, func(m v1alpha1.MemberStatus) error {
		u := m.Usage
		return scene.Expect(u != nil && u.SetAside != nil && u.SetAside.Value() == mebibytes<<20 && u.Used.Cmp(*u.SetAside) > 0, "its usage is %+v", u)
	})
}
