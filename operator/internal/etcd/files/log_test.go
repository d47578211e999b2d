package files

import (
	"errors"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/etcd/server/v3/storage/wal/walpb"
	"go.etcd.io/raft/v3/raftpb"
	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"
)

func TestTheWholeLogIsCommittedButForTheMembersOwnRemoval(t *testing.T) {
	const self, other = uint64(7), uint64(8)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	encode := func(m proto.Message) []byte {
		data, err := proto.Marshal(m)
		must(err)
		return data
	}
	removal := func(id uint64) *raftpb.Entry {
		return &raftpb.Entry{Type: raftpb.EntryConfChange.Enum(), Data: encode(&raftpb.ConfChange{Type: raftpb.ConfChangeRemoveNode.Enum(), NodeId: &id})}
	}
	written := []*raftpb.Entry{{Data: []byte("committed")}, {Data: []byte("acknowledged")}, removal(other), removal(self), {Data: []byte("last")}}
	for i, entry := range written {
		entry.Term, entry.Index = new(uint64(2)), new(uint64(i+1))
	}
	d := Dir(t.TempDir())
	w, err := wal.Create(zap.NewNop(), d.wal(), encode(&pb.Metadata{NodeID: new(self)}))
	must(err)
	must(errors.Join(w.Save(&raftpb.HardState{Term: new(uint64(2)), Commit: new(uint64(1))}, written), w.Close()))

	must(errors.Join(d.CommitLog(), d.CommitLog()))

	w, err = wal.OpenForRead(zap.NewNop(), d.wal(), &walpb.Snapshot{})
	must(err)
	defer w.Close()
	_, state, entries, err := w.ReadAll()
	must(err)
	if state.GetCommit() != 5 || len(entries) != 5 {
		t.Fatalf("the log has %d entries, and is committed up to %d", len(entries), state.GetCommit())
	}
	if string(entries[1].GetData()) != "acknowledged" || !removes(entries[2], other) || removes(entries[3], self) || string(entries[4].GetData()) != "last" {
		t.Errorf("the log is %v", entries)
	}
}
