package files

import (
	"errors"
	"io"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/raft/v3/raftpb"
	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"
)

// CommitLog marks every entry in the WAL as committed. A member learns that an entry is committed only after a client
// has, so the end of its WAL may hold acknowledged writes, which etcd's --force-new-cluster would drop.
func (d Dir) CommitLog() error {
	err := d.commitLog()
	// A crash in the middle of a write leaves a torn record, which etcd too would cut off.
	if errors.Is(err, io.ErrUnexpectedEOF) && wal.Repair(zap.NewNop(), d.wal()) {
		return d.commitLog()
	}
	return err
}

func (d Dir) commitLog() (err error) {
	start, err := d.lastSnapshot()
	if err != nil {
		return err
	}
	w, err := wal.Open(zap.NewNop(), d.wal(), start)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	metadata, state, entries, err := w.ReadAll()
	if err != nil {
		return err
	}
	var member pb.Metadata
	if err := proto.Unmarshal(metadata, &member); err != nil {
		return err
	}
	var pending []*raftpb.Entry
	for _, entry := range entries {
		if entry.GetIndex() <= state.GetCommit() {
			continue
		}
		// The member that is to become the only one must not apply a raft entry that removes it from the cluster.
		if removes(entry, member.GetNodeID()) {
			entry = &raftpb.Entry{Term: entry.Term, Index: entry.Index}
		}
		pending = append(pending, entry)
	}
	if len(pending) == 0 {
		return nil
	}
	last := pending[len(pending)-1]
	return w.Save(&raftpb.HardState{Term: new(max(state.GetTerm(), last.GetTerm())), Vote: new(state.GetVote()), Commit: last.Index}, pending)
}

func removes(entry *raftpb.Entry, member uint64) bool {
	var change raftpb.ConfChange
	return entry.GetType() == raftpb.EntryConfChange && proto.Unmarshal(entry.GetData(), &change) == nil &&
		change.GetType() == raftpb.ConfChangeRemoveNode && change.GetNodeId() == member
}
