package follow_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/chain"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/follow"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/store"
)

// withoutSnapshots is a cluster that can be watched, but gives no snapshot.
type withoutSnapshots struct{ follow.Cluster }

func (withoutSnapshots) Stream(context.Context, store.Upload) (protocol.Snapshot, error) {
	return protocol.Snapshot{}, errors.New("no snapshot")
}

func TestSegmentsThatLackASnapshotDoNotHideTheLag(t *testing.T) {
	f := newFixture(t)
	w := f.started()
	before := f.write(w, "before")
	w.stop()
	f.etcd.put(f, "lost", "1")
	last := f.etcd.put(f, "lost", "2")
	_, err := f.etcd.Compact(t.Context(), last)
	require.NoError(t, err)

	w = f.startWriterOf(withoutSnapshots{f.source()})
	// By the second round, the writer has read etcd's revision after storing a segment that ends at it.
	for range 2 {
		since := time.Now()
		f.await(w, "a segment of the new chain", func(protocol.Progress) bool {
			end, _ := f.history().Tail()
			return end.Revision == last && end.Time.After(since)
		})
	}
	now, progress := time.Now(), w.Progress()
	require.Equal(t, before, progress.Window.Latest.Revision)
	require.GreaterOrEqual(t, progress.Lag, now.Sub(progress.Window.Latest.Time))
}

func TestASnapshotUsesASecretThatChangesWhileNoMemberAnswers(t *testing.T) {
	f := newFixture(t)
	_, addErr := f.etcd.UserAdd(t.Context(), "root", "new")
	_, grantErr := f.etcd.UserGrantRole(t.Context(), "root", "root")
	_, enableErr := f.etcd.AuthEnable(t.Context())
	require.NoError(t, errors.Join(addErr, grantErr, enableErr))

	source := f.source()
	source.Credentials = t.TempDir()
	// This stands for a member that is away. The Secret gets its keys when that member is first asked.
	fill := sync.OnceFunc(func() {
		for key, value := range map[string]string{"username": "root", "password": "new"} {
			assert.NoError(t, os.WriteFile(filepath.Join(source.Credentials, key), []byte(value), 0o600))
		}
	})
	away := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fill() }))
	defer away.Close()
	source.Endpoints = append([]string{away.URL}, source.Endpoints...)
	var meta chain.Snapshot
	meta.Path = "snapshot"
	_, err := source.Stream(t.Context(), f.folder.Upload(t.Context(), &meta, f.store.Recipients))
	require.NoError(t, err)
}
