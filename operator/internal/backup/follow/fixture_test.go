package follow_test

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/bucket/buckettest"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/chain"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/follow"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/replay"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/snapshot"
	etcdfiles "github.com/holdfast-etcd/holdfast/operator/internal/etcd/files"
)

// timeout only keeps a test that has failed from hanging.
const timeout = 2 * time.Minute

func init() { wal.SegmentSizeBytes = 1 << 20 }

// member is one etcd, which makes a cluster by itself.
type member struct {
	*clientv3.Client
	server *embed.Etcd
	stop   func()
}

func startEtcd(t testing.TB, dir string) member {
	t.Helper()
	config := embed.NewConfig()
	config.Dir, config.LogLevel, config.UnsafeNoFsync, config.TickMs, config.ElectionMs = dir, "fatal", true, 10, 50
	config.QuotaBackendBytes = math.MaxInt32
	anyPort := []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	config.ListenClientUrls, config.ListenPeerUrls = anyPort, anyPort
	server, err := embed.StartEtcd(config)
	require.NoError(t, err)
	<-server.Server.ReadyNotify()
	m := member{Client: v3client.New(server.Server), server: server}
	m.stop = sync.OnceFunc(func() {
		_ = m.Close()
		server.Close()
	})
	t.Cleanup(m.stop)
	return m
}

// startFrom starts etcd on a snapshot file, as the agent does for a restore.
func startFrom(t testing.TB, file string) member {
	t.Helper()
	files := etcdfiles.Dir(t.TempDir())
	info, err := os.Stat(file)
	require.NoError(t, err)
	f, err := os.Open(file)
	require.NoError(t, err)
	defer f.Close()
	_, err = snapshot.Copy(io.Discard, f, info.Size())
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(filepath.Dir(files.Database()), 0o700))
	require.NoError(t, os.Rename(file, files.Database()))
	require.NoError(t, os.Truncate(files.Database(), info.Size()-snapshot.Trailer))
	require.NoError(t, files.RemoveMembership())
	return startEtcd(t, string(files))
}

// key is all that etcd knows of a key.
type key struct {
	Key, Value                        string
	Created, Modified, Version, Lease int64
}

// read returns every key at a revision, or at the present one for zero.
func (m member) read(t testing.TB, revision int64) (keys []key, present int64) {
	t.Helper()
	all, err := m.Get(t.Context(), "\x00", clientv3.WithFromKey(), clientv3.WithRev(revision))
	require.NoError(t, err)
	for _, kv := range all.Kvs {
		keys = append(keys, key{protocol.Digest(string(kv.Key)), protocol.Digest(string(kv.Value)), kv.CreateRevision, kv.ModRevision, kv.Version, kv.Lease})
	}
	return keys, all.Header.Revision
}

func (m member) put(t testing.TB, key, value string, options ...clientv3.OpOption) int64 {
	t.Helper()
	answer, err := m.Put(t.Context(), key, value, options...)
	require.NoError(t, err)
	return answer.Header.Revision
}

// fixture is an etcd, an object store, and the folder for the one in the other.
type fixture struct {
	*testing.T
	etcd      member
	store     *buckettest.Server
	folder    chain.Folder
	retention chain.Retention
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	store := buckettest.Start(t)
	return &fixture{T: t, etcd: startEtcd(t, t.TempDir()), store: store, folder: chain.In(store.Bucket, "ns/demo", "token")}
}

func (f *fixture) source() agent.Backup {
	id := strconv.FormatUint(uint64(f.etcd.server.Server.Cluster().ID()), 16)
	return agent.Backup{Cluster: f.folder.Cluster, ClusterID: id, Endpoints: []string{"http://" + f.etcd.server.Clients[0].Addr().String()}}
}

// writer is a continuous backup that runs until stop is called.
type writer struct {
	*follow.Writer
	stop func()
}

func (f *fixture) startWriter() writer { return f.startWriterOf(f.source()) }

func (f *fixture) startWriterOf(cluster follow.Cluster) writer {
	w := follow.New(follow.Options{
		Cluster: cluster, ClusterID: f.source().ClusterID, Folder: f.folder, Recipients: f.store.Recipients, Retention: f.retention,
		RecipientsID: fmt.Sprint(f.store.Recipients),
		Interval:     20 * time.Millisecond, Log: f.Output(),
	})
	ctx, cancel := context.WithCancel(f.Context())
	var running sync.WaitGroup
	running.Go(func() { w.Run(ctx) })
	stop := func() {
		cancel()
		running.Wait()
	}
	f.Cleanup(stop)
	return writer{w, stop}
}

func (f *fixture) await(w writer, what string, done func(protocol.Progress) bool) (last protocol.Progress) {
	f.Helper()
	err := wait.PollUntilContextTimeout(f.Context(), 5*time.Millisecond, timeout, true, func(context.Context) (bool, error) {
		last = w.Progress()
		return done(last), nil
	})
	if err != nil {
		f.Fatalf("waited in vain for %s; the window is %+v, and the failure %v", what, last.Window, last.Failure)
	}
	return last
}

// catchUp waits until the present moment can be restored.
func (f *fixture) catchUp(w writer) protocol.Window {
	f.Helper()
	revision, now := f.etcd.server.Server.KV().Rev(), time.Now()
	return *f.await(w, fmt.Sprint("revision ", revision), func(p protocol.Progress) bool {
		return p.Window != nil && p.Window.Latest.Revision >= revision && p.Window.Latest.Time.After(now)
	}).Window
}

func (f *fixture) history() chain.History {
	f.Helper()
	l, err := f.folder.List(f.Context(), nil)
	require.NoError(f, err)
	return l.Present()
}

// takeSnapshot stores a snapshot as the Job of an EtcdBackup does.
func (f *fixture) takeSnapshot(name string, kind chain.Kind) chain.Snapshot {
	f.Helper()
	meta := chain.Snapshot{Kind: kind}
	meta.Path = name
	_, err := f.source().Stream(f.Context(), f.folder.Upload(f.Context(), &meta, f.store.Recipients))
	require.NoError(f, err)
	return meta
}

// restore builds the snapshot file for a target.
func (f *fixture) restore(target chain.Target) (file string, revision int64, err error) {
	p, err := f.history().Plan(target)
	if err != nil {
		return "", 0, err
	}
	file = filepath.Join(f.TempDir(), "restored.db")
	revision, err = replay.Restore(f.Context(), p, f.store.Identities, file)
	return file, revision, err
}

// expectRestore starts a second etcd on a restore of the target, and compares it with the first at a revision.
func (f *fixture) expectRestore(target chain.Target, revision int64) {
	f.Helper()
	file, restored, err := f.restore(target)
	require.NoError(f, err)
	require.Equal(f, revision, restored, "the revision of %s", target)
	copied := startFrom(f, file)
	defer copied.stop()
	want, _ := f.etcd.read(f, revision)
	got, present := copied.read(f, 0)
	require.Equal(f, want, got, "the keys of %s", target)
	require.Equal(f, revision, present)
}

func (f *fixture) expectRefusal(target chain.Target, cause protocol.Cause, saying string) {
	f.Helper()
	_, _, err := f.restore(target)
	require.ErrorContains(f, err, saying)
	require.Equal(f, cause, protocol.FailureOf(err).Cause)
}

// segmentWith returns the segment that holds a revision.
func (f *fixture) segmentWith(revision int64) chain.Segment {
	f.Helper()
	all := f.history().Segments
	return all[slices.IndexFunc(all, func(s chain.Segment) bool { return s.After < revision && revision <= s.Last })]
}
