package follow

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/chain"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/store"
)

const (
	// listIntervals is how many intervals pass between two listings of the folder, at least.
	listIntervals = 15
	// snapshotPrefix begins the names of the writer's own snapshots. No EtcdBackup's name has an underscore.
	snapshotPrefix = "continuous_"
	// orphanAge is how old a snapshot with no metadata must be to be erased. Its metadata would have followed at once.
	orphanAge = time.Hour
)

// maintain takes snapshots and erases what has expired. Each pause grows with the time that the work took, so that a large
// folder or database does not keep the store or etcd busy.
func (w *Writer) maintain(ctx context.Context) {
	var both sync.WaitGroup
	defer both.Wait()
	both.Go(func() { w.keepSnapshots(ctx) })
	for pause := listIntervals * w.Interval; sleep(ctx, pause); {
		began := time.Now()
		if !w.retry(ctx, listing, w.list) {
			return
		}
		pause = max(listIntervals*w.Interval, min(50*time.Since(began), time.Hour))
		if err := w.prune(ctx); ctx.Err() == nil {
			w.report(erasing, err)
		}
	}
}

// list reads the folder, which shows the snapshots of EtcdBackups, another writer's work, and objects that have gone.
func (w *Writer) list(ctx context.Context) error {
	l, err := w.Folder.List(ctx, w.index.beginListing())
	if err != nil {
		return err
	}
	w.index.setListing(l)
	for _, o := range l.Orphans {
		if strings.HasPrefix(path.Base(o.Name), snapshotPrefix) && time.Since(o.Modified) > orphanAge {
			_ = w.Folder.Delete(ctx, o.Name) // It is tried again after the next listing.
		}
	}
	return nil
}

// prune erases what had already expired at the call before. In between it was no longer offered, so a restore of a point
// that status showed has had time to begin.
func (w *Writer) prune(ctx context.Context) error {
	_, expired := w.Retention.Split(w.index.history(), time.Now())
	names, erased := map[string]bool{}, map[string]bool{}
	for _, s := range expired.Snapshots {
		names[s.Object] = true
	}
	for _, s := range expired.Segments {
		names[s.Name] = true
	}
	due := w.index.withdraw(names)
	defer w.index.remove(erased)
	for _, s := range expired.Snapshots {
		if due[s.Object] {
			if err := w.Folder.Erase(ctx, s.Path); err != nil {
				return err
			}
			erased[s.Object] = true
		}
	}
	for _, s := range expired.Segments {
		if due[s.Name] {
			if err := w.eraseSegments(ctx, expired, s); err != nil {
				return err
			}
			erased[s.Name] = true
		}
	}
	return nil
}

// eraseSegments deletes the objects that an entry of the listing stands for.
func (w *Writer) eraseSegments(ctx context.Context, h chain.History, entry chain.Segment) error {
	objects, listErr := h.Objects(ctx, entry)
	for _, s := range objects {
		if err := w.Folder.Delete(ctx, s.Name); err != nil {
			return err
		}
	}
	// A second writer may have been faster. The next listing shows what is left.
	if f := protocol.FailureOf(listErr); f != nil && f.Cause != protocol.SnapshotMissing {
		return listErr
	}
	return nil
}

func (w *Writer) keepSnapshots(ctx context.Context) {
	etcd := &circumstanceReader{cluster: w.Cluster, last: chain.Circumstances{Recipients: w.RecipientsID}}
	defer etcd.close()
	for pause := time.Duration(0); sleep(ctx, pause); {
		var took time.Duration
		present, err := etcd.read(ctx)
		if err == nil {
			took, err = w.snapshotIfDue(ctx, present)
		}
		if ctx.Err() == nil {
			w.report(snapshotting, err)
		}
		pause = max(w.Interval, min(4*took, 10*time.Minute))
	}
}

// timedUpload measures how long a snapshot was being sent.
type timedUpload struct {
	store.Upload
	took time.Duration
}

func (u *timedUpload) Write(from io.Reader, size int64, origin protocol.Origin) (protocol.Snapshot, error) {
	defer func(began time.Time) { u.took = time.Since(began) }(time.Now())
	return u.Upload.Write(from, size, origin)
}

// snapshotIfDue returns how long etcd and the store were busy with the snapshot, or zero if none was sent. The search
// for a member that answers does not count, so an outage does not put off the snapshot that follows it.
func (w *Writer) snapshotIfDue(ctx context.Context, present chain.Circumstances) (time.Duration, error) {
	meta, began := chain.Snapshot{Previous: w.Previous, Circumstances: present}, time.Now()
	var due bool
	if meta.Kind, due = w.Retention.SnapshotDue(w.index.history(), present, began); !due {
		return 0, nil
	}
	meta.Path = fmt.Sprintf("%s%s-%.8s", snapshotPrefix, began.UTC().Format("20060102-150405"), strings.ToLower(rand.Text()))
	upload := &timedUpload{Upload: w.Folder.Upload(ctx, &meta, w.Recipients)}
	if _, err := w.Cluster.Stream(ctx, upload); err != nil {
		return upload.took, fmt.Errorf("taking a snapshot: %w", err)
	}
	w.index.addSnapshot(meta)
	return upload.took, nil
}
