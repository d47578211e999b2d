package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/snapshot"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/store"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/transfer"
	etcdclient "github.com/holdfast-etcd/holdfast/operator/internal/etcd/client"
)

const (
	// memberTimeout is how long one member may take to show that it is healthy, and searchTimeout how long the search
	// through all members may take.
	memberTimeout = 5 * time.Second
	searchTimeout = 30 * time.Second
	// window is the gRPC flow-control window, which limits how much of a snapshot is buffered in memory.
	window = 4 << 20
)

// Backup describes a snapshot to be taken: which members to ask, how to authenticate, and where to store it.
type Backup struct {
	Path string
	// Cluster is the EtcdCluster's namespace/name, and ClusterID its etcd cluster ID. A member with a different cluster
	// ID is not asked for a snapshot.
	Cluster, ClusterID string
	Endpoints          []string
	// Credentials and Certificate are the directories where the Secrets with the password and the client certificate
	// are mounted. Either may be empty.
	Credentials, Certificate string
}

// Take streams a snapshot from a healthy member into the store. If the snapshot is there already, it is verified and
// kept, so that it does no harm to run twice.
func (b Backup) Take(ctx context.Context, to store.Store) (protocol.Snapshot, error) {
	upload, err := to.Put(ctx, b.Path)
	if err != nil {
		return protocol.Snapshot{}, err
	}
	defer upload.Close()
	found, err := to.Verify(ctx, b.Path)
	if failure, ok := errors.AsType[*protocol.Failure](err); !ok || failure.Cause != protocol.SnapshotMissing || len(b.Endpoints) == 0 {
		return found, err
	}
	return b.Stream(ctx, upload)
}

// Connect returns a client of the first endpoint. It reads the Secrets anew, since certificates are renewed.
func (b Backup) Connect(ctx context.Context) (*clientv3.Client, error) {
	identity, err := b.identity()
	if err != nil {
		return nil, err
	}
	return identity.Connect(ctx, b.Endpoints[0], grpc.WithInitialWindowSize(window), grpc.WithInitialConnWindowSize(window))
}

func (b Backup) identity() (etcdclient.Identity, error) {
	return etcdclient.ReadIdentity(readSecret(b.Credentials), readSecret(b.Certificate))
}

// Stream writes a snapshot of a healthy member to the upload.
func (b Backup) Stream(ctx context.Context, upload store.Upload) (protocol.Snapshot, error) {
	for i, deadline := 0, time.Now().Add(searchTimeout); ; i++ {
		// The Secrets are read for each attempt, since a member may be away because it restarts with new certificates.
		identity, err := b.identity()
		if err != nil {
			return protocol.Snapshot{}, err
		}
		endpoint := b.Endpoints[i%len(b.Endpoints)]
		stored, began, err := b.takeFrom(ctx, identity, endpoint, upload)
		switch {
		case err == nil:
			return stored, nil
		case etcdclient.Denied(err):
			return stored, fmt.Errorf("etcd refused (%w): name a Secret with a root user's credentials in spec.credentialsSecretName", err)
		case began || ctx.Err() != nil || time.Now().After(deadline):
			return stored, fmt.Errorf("%s: %w", endpoint, err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// takeFrom streams a snapshot from one member. The bool is true if the member began to send the snapshot, even if it
// then failed.
func (b Backup) takeFrom(ctx context.Context, identity etcdclient.Identity, endpoint string, to store.Upload) (_ protocol.Snapshot, began bool, err error) {
	ctx, heard, stop := transfer.Watchdog(ctx)
	defer stop()
	timeout := time.AfterFunc(memberTimeout, stop)
	defer timeout.Stop()
	etcd, err := identity.Connect(ctx, endpoint, grpc.WithInitialWindowSize(window), grpc.WithInitialConnWindowSize(window))
	if err != nil {
		return protocol.Snapshot{}, false, err
	}
	defer etcd.Close()
	maintenance := pb.NewMaintenanceClient(etcd.ActiveConnection())
	origin := protocol.Origin{Cluster: b.Cluster, ClusterID: b.ClusterID}
	// After a linearizable read, the member has every write that was acknowledged before it.
	if _, err := pb.NewClusterClient(etcd.ActiveConnection()).MemberList(ctx, &pb.MemberListRequest{Linearizable: true}); err != nil {
		return protocol.Snapshot{}, false, err
	}
	status, err := maintenance.Status(ctx, &pb.StatusRequest{})
	if err != nil {
		return protocol.Snapshot{}, false, err
	}
	if id := strconv.FormatUint(status.Header.ClusterId, 16); id != b.ClusterID {
		return protocol.Snapshot{}, false, fmt.Errorf("it belongs to cluster %s, not %s", id, b.ClusterID)
	}
	timeout.Stop()
	origin.EtcdVersion = status.Version
	stream, err := maintenance.Snapshot(ctx, &pb.SnapshotRequest{})
	if err != nil {
		return protocol.Snapshot{}, false, err
	}
	first, err := stream.Recv()
	if err != nil {
		return protocol.Snapshot{}, false, err
	}
	// The snapshot has no write from after this time. Times are stored in microseconds, as Kubernetes shows them.
	origin.Time = time.Now().UTC().Truncate(time.Microsecond)
	size := int64(len(first.Blob)) + int64(first.RemainingBytes) + snapshot.Trailer
	stored, err := to.Write(io.TeeReader(&blobs{stream, first.Blob}, heard), size, origin)
	return stored, true, err
}

// blobs adapts etcd's snapshot stream to an io.Reader.
type blobs struct {
	stream pb.Maintenance_SnapshotClient
	rest   []byte
}

func (b *blobs) Read(p []byte) (int, error) {
	for len(b.rest) == 0 {
		next, err := b.stream.Recv()
		if err != nil {
			return 0, err
		}
		b.rest = next.Blob
	}
	n := copy(p, b.rest)
	b.rest = b.rest[n:]
	return n, nil
}

// readSecret returns the keys and values of a mounted Secret. The result is empty if the Secret is not mounted; etcd's
// refusal then tells the user what is needed.
func readSecret(dir string) map[string][]byte {
	values := map[string][]byte{}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if value, err := os.ReadFile(filepath.Join(dir, entry.Name())); err == nil {
			values[entry.Name()] = value
		}
	}
	return values
}
