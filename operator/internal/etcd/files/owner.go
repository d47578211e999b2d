package files

import (
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"
)

// Owner returns the cluster ID and the member ID that the write-ahead log records.
func (d Dir) Owner() (cluster, member uint64, err error) {
	var owner pb.Metadata
	err = judge("the write-ahead log", func() error {
		snapshots, err := wal.ValidSnapshotEntries(zap.NewNop(), d.wal())
		if err != nil || len(snapshots) == 0 {
			return err
		}
		w, err := wal.OpenForRead(zap.NewNop(), d.wal(), snapshots[len(snapshots)-1])
		if err != nil {
			return err
		}
		defer w.Close()
		metadata, _, _, err := w.ReadAll()
		if err != nil {
			return err
		}
		return proto.Unmarshal(metadata, &owner)
	})
	return owner.GetClusterID(), owner.GetNodeID(), err
}
