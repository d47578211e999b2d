package members

import (
	"cmp"
	"context"
	"errors"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	etcdclient "github.com/holdfast-etcd/holdfast/operator/internal/etcd/client"
)

// ProbeLegacy is Probe for an older operator's pod, which has only the client port. The member list is read through a
// quorum, and so serves as the health check.
func (c *Client) ProbeLegacy(ctx context.Context, t Target) observed.Probe {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	var p observed.Probe
	err := c.askEtcd(ctx, t, &p)
	// A change of leader drops the reads that are under way, so retry: it does not mean that the member is unhealthy.
	for errors.Is(rpctypes.Error(err), rpctypes.ErrLeaderChanged) {
		err = c.askEtcd(ctx, t, &p)
	}
	switch {
	case etcdclient.Denied(err):
		return observed.Probe{Running: true, Denied: rpctypes.ErrorDesc(err)}
	case p.Peers == nil:
		return observed.Probe{Running: p.Status != nil}
	}
	p.Running, p.Healthy = true, true
	return p
}

// Keyspace is a member's hash of all keys and their history, from the last compaction up to a revision.
type Keyspace struct {
	Revision, Compacted int64
	Hash                uint32
}

// Hash asks a member for the hash of its keyspace at a revision, where zero means the newest. The client's timeout does
// not apply, so only the context limits the time.
func (c *Client) Hash(ctx context.Context, t Target, revision int64) (Keyspace, error) {
	etcd, err := c.connect(ctx, t)
	if err != nil {
		return Keyspace{}, err
	}
	defer etcd.Close()
	answer, err := pb.NewMaintenanceClient(etcd.ActiveConnection()).HashKV(ctx, &pb.HashKVRequest{Revision: revision})
	// Before 3.6, only the header says which revision was the newest.
	revision = cmp.Or(revision, answer.GetHashRevision(), answer.GetHeader().GetRevision())
	return Keyspace{Revision: revision, Compacted: answer.GetCompactRevision(), Hash: answer.GetHash()}, rpctypes.Error(err)
}
