package follow

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/bucket/buckettest"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/chain"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/store"
)

// failingCluster has no member that answers or, if sends is set, one whose snapshot is cut short.
type failingCluster struct {
	Cluster
	sends bool
}

func (c failingCluster) Stream(_ context.Context, to store.Upload) (protocol.Snapshot, error) {
	if c.sends {
		return to.Write(strings.NewReader("the start"), 4096, protocol.Origin{})
	}
	return protocol.Snapshot{}, errors.New("no member answers")
}

func TestOnlyASnapshotThatWasSentPutsOffTheNext(t *testing.T) {
	server := buckettest.Start(t)
	for _, sends := range []bool{false, true} {
		w := New(Options{Cluster: failingCluster{sends: sends}, Folder: chain.In(server.Bucket, "ns/demo", "token"), Recipients: server.Recipients})
		require.NoError(t, w.list(t.Context()))
		w.index.addSegment(chain.Segment{Name: "segment", Span: chain.Span{After: 1, Last: 2, From: at(0), To: at(1)}})
		took, err := w.snapshotIfDue(t.Context(), chain.Circumstances{})
		require.ErrorContains(t, err, "taking a snapshot")
		require.Equal(t, sends, took > 0, "it counts as %s", took)
	}
}
