package data

import (
	"context"
	"errors"
	"fmt"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/traffic"
)

const (
	largeValue   = 256 << 10
	maxMebibytes = 2048
)

func largeValueSteps() []step.Step {
	return step.Topic("Data", true,
		step.New(`(\d+) MiB of large values are written`, `8 MiB of large values are written`, writeLarge),
		step.New(`the large values are deleted, and the history is compacted`, `the large values are deleted, and the history is compacted`, dropLarge),
		step.New(`every member's database is smaller than (\d+) MiB`, `every member's database is smaller than 2 MiB`, databasesAreSmall),
	)
}

func writeLarge(s *scene.Scene, mebibytes int) error {
	if mebibytes > maxMebibytes {
		return fmt.Errorf("a step writes at most %d MiB", maxMebibytes)
	}
	value := make([]byte, largeValue)
	for n := range mebibytes << 20 / largeValue {
		err := s.Cluster.Call("a large value to be written", func(ctx context.Context, etcd traffic.Member) error {
			_, err := etcd.Put(ctx, &pb.PutRequest{Key: fmt.Append(nil, "large/", n), Value: value})
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func dropLarge(s *scene.Scene) error {
	return s.Cluster.Call("the large values to go", func(ctx context.Context, etcd traffic.Member) error {
		deleted, err := etcd.DeleteRange(ctx, &pb.DeleteRangeRequest{Key: []byte("large/"), RangeEnd: []byte("large0")})
		if err == nil {
			_, err = etcd.Compact(ctx, &pb.CompactionRequest{Revision: deleted.Header.Revision, Physical: true})
		}
		if errors.Is(err, rpctypes.ErrGRPCCompacted) {
			return nil
		}
		return err
	})
}

func databasesAreSmall(s *scene.Scene, mebibytes int64) error {
	return s.Cluster.EachView(fmt.Sprintf("databases below %d MiB", mebibytes), func(pod string, _ traffic.View) error {
		return s.Cluster.Members.Call(s.Ctx, pod, func(ctx context.Context, etcd traffic.Member) error {
			status, err := etcd.Status(ctx, &pb.StatusRequest{})
			return errors.Join(err, scene.Expect(status.GetDbSize() < mebibytes<<20, "that of %s has %d bytes, and uses %d", pod, status.GetDbSize(), status.GetDbSizeInUse()))
		})
	})
}
