// Package follow is continuous backup: it watches every key of a cluster, and stores the revisions as segments.
//
// Three loops run side by side. The first watches etcd and cuts segments, the second uploads them, and the third lists
// the folder, takes snapshots and erases what has expired. None of them ends at an error, and they keep no state but
// what is in the bucket.
package follow

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/bucket"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/chain"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/store"
)

const (
	// lastUploads is how long the segments that are left may take to be stored, once the context has ended.
	lastUploads = 15 * time.Second
	// slowUpload is how long a segment may wait to be stored before the store is reported as slow.
	slowUpload = 10 * time.Second
	// maxGaps is how many gaps are reported.
	maxGaps = 100
)

// Cluster is the etcd cluster that is backed up.
type Cluster interface {
	// Connect returns a new client.
	Connect(context.Context) (*clientv3.Client, error)
	// Stream writes a snapshot to the upload.
	Stream(context.Context, store.Upload) (protocol.Snapshot, error)
}

// Options say what is backed up, and where to.
type Options struct {
	Cluster Cluster
	// ClusterID is etcd's, in hexadecimal. A member with another is not watched.
	ClusterID  string
	Folder     chain.Folder
	Previous   string
	Recipients bucket.Recipients
	// RecipientsID changes when Recipients do.
	RecipientsID string
	Retention    chain.Retention
	// Interval is the time between two segments while etcd is written to.
	Interval time.Duration
	Log      io.Writer
}

// Writer is one run of continuous backup.
type Writer struct {
	Options
	started time.Time
	queue   *queue
	index   index

	mu       sync.Mutex
	failures [loops]*protocol.Failure
	// saved is the last point at which all of etcd's revisions were known to be in the store.
	saved protocol.Point
}

// loop names a part of the work that can fail. A failure of an earlier one is reported first.
type loop int

const (
	uploading loop = iota
	listing
	snapshotting
	erasing
	watching
	loops
)

// New returns a writer that has not started.
func New(o Options) *Writer { return &Writer{Options: o, started: time.Now(), queue: newQueue()} }

// Run backs the cluster up until the context ends, and then stores what it has already seen.
func (w *Writer) Run(ctx context.Context) {
	if !w.retry(ctx, listing, w.list) {
		return
	}
	uploads, stopUploads := context.WithCancel(context.WithoutCancel(ctx))
	defer stopUploads()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastUploads, stopUploads) })()
	var running sync.WaitGroup
	running.Go(func() { w.upload(uploads) })
	running.Go(func() { w.maintain(ctx) })
	r := newRecorder(w, uploads)
	w.retry(ctx, watching, r.watch)
	w.report(watching, r.cut())
	w.queue.close()
	running.Wait()
}

// retry calls work until it succeeds, with pauses that grow up to Interval. It returns false if the context ends first.
func (w *Writer) retry(ctx context.Context, l loop, work func(context.Context) error) bool {
	for pause := w.Interval / 16; ; pause = min(2*pause, w.Interval) {
		began := time.Now()
		err := work(ctx)
		if ctx.Err() == nil {
			w.report(l, err)
		}
		if err == nil {
			return true
		}
		if time.Since(began) > 10*w.Interval {
			pause = w.Interval / 16
		}
		if !sleep(ctx, pause) {
			return false
		}
	}
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// report notes the outcome of a loop's last attempt. The first failure of a cause stands until the cause changes, so
// that the cluster's status does not change with each attempt.
func (w *Writer) report(l loop, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f, before := protocol.FailureOf(err), w.failures[l]
	if f != nil && before != nil && f.Cause == before.Cause && f.Cause != protocol.Interrupted {
		return
	}
	if w.failures[l] = f; f != nil && (before == nil || before.Detail != f.Detail) {
		fmt.Fprintln(w.Log, time.Now().UTC().Format(time.RFC3339Nano), f.Detail)
	}
}

// see notes that etcd was at a revision at some time.
func (w *Writer) see(p protocol.Point) {
	stored := w.index.latestRevision()
	w.mu.Lock()
	defer w.mu.Unlock()
	if p.Revision == stored {
		w.saved = p
	}
}

// Progress says what can be restored, how far that is behind etcd, and what fails.
func (w *Writer) Progress() protocol.Progress {
	p := protocol.Progress{Version: protocol.Version, History: w.Folder.Token}
	p.Window, p.Listed = w.index.window()
	w.mu.Lock()
	defer w.mu.Unlock()
	saved := w.started
	if p.Window != nil {
		// Segments that follow a gap cannot be restored until a snapshot is stored too, and so are not counted as saved.
		if saved = p.Window.Latest.Time; w.saved.Time.After(saved) && w.saved.Revision <= p.Window.Latest.Revision {
			saved = w.saved.Time
		}
		if extra := len(p.Window.Gaps) - maxGaps; extra > 0 {
			p.Window.Earliest, p.Window.Gaps = p.Window.Gaps[extra-1].To, p.Window.Gaps[extra:]
		}
	}
	p.Lag, p.Failure = max(0, time.Since(saved)), cmp.Or(w.failures[:]...)
	if w.failures[uploading] == nil && w.queue.waited() > slowUpload {
		p.Failure = protocol.Failuref(protocol.StoreSlow, "the object store has taken more than %s to store a segment in %s", slowUpload, w.Folder.URL(""))
	}
	return p
}
