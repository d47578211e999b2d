package files

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/etcd/server/v3/storage/wal/walpb"
	"go.etcd.io/raft/v3/raftpb"
	"go.uber.org/zap"
)

func TestOnlySegmentsThatEtcdHasLetGoOfAreSpent(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	usual := wal.SegmentSizeBytes
	t.Cleanup(func() { wal.SegmentSizeBytes = usual })
	wal.SegmentSizeBytes = 4096
	d := Dir(t.TempDir())
	w, err := wal.Create(zap.NewNop(), d.wal(), nil)
	must(errors.Join(err, os.MkdirAll(d.snap(), 0o700)))
	// Each entry is larger than the buffer of the log, and so fills a segment at once.
	for index := uint64(1); index <= 8; index++ {
		must(w.Save(&raftpb.HardState{Term: new(uint64(1)), Commit: &index}, []*raftpb.Entry{{Term: new(uint64(1)), Index: &index, Data: make([]byte, 256<<10)}}))
	}
	expect := func(when string, count int) []Segment {
		t.Helper()
		spent, err := d.SpentSegments()
		if must(err); len(spent) != count {
			t.Fatalf("%s, the spent segments are %v, want %d", when, spent, count)
		}
		return spent
	}
	snapshot := func(index uint64) {
		must(os.WriteFile(filepath.Join(d.snap(), fmt.Sprintf("%016x-%016x.snap", 1, index)), nil, 0o600))
		must(w.SaveSnapshot(&walpb.Snapshot{Index: &index, Term: new(uint64(1)), ConfState: &raftpb.ConfState{Voters: []uint64{1}}}))
	}
	snapshot(3)
	expect("while etcd holds every lock", 0)
	must(w.ReleaseLockTo(6))
	expect("with locks released beyond the snapshot", 2)
	snapshot(6)
	for _, segment := range expect("after the next snapshot", 4)[:3] {
		must(segment.Remove())
	}
	expect("after three were removed", 1)
	must(w.Close())
	expect("once etcd has closed its log", 0)
	if log, start, err := d.readLog(); err != nil || start != 6 || log.Index != 8 {
		t.Errorf("the log runs from %d to %+v: %v", start, log, err)
	}
}

func TestOnlyPartialCopiesAreDropped(t *testing.T) {
	d := Dir(t.TempDir())
	stays := map[string]bool{"db": true, "0000000000000009.snap.db": true, "0000000000000001-0000000000000009.snap": true, "db.tmp.123": false, "tmp456": false}
	err := os.MkdirAll(d.snap(), 0o700)
	for name := range stays {
		err = errors.Join(err, os.WriteFile(filepath.Join(d.snap(), name), nil, 0o600))
	}
	if err = errors.Join(err, d.DropPartialCopies()); err != nil {
		t.Fatal(err)
	}
	for name, want := range stays {
		if _, err := os.Stat(filepath.Join(d.snap(), name)); (err == nil) != want {
			t.Errorf("%s: %v", name, err)
		}
	}
}
