package members

import (
	"context"
	"errors"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	etcdclient "github.com/holdfast-etcd/holdfast/operator/internal/etcd/client"
)

// probeBytes is the size of the value in the test write. A member that cannot take so small a value is of no use to
// clients.
const probeBytes = 1 << 10

// write checks that a write commits through the member. The transaction holds a put, so it goes through the raft log
// and the same limits as any write. Its condition is never true, so it changes no key and no revision.
func write(ctx context.Context, kv pb.KVClient) error {
	key := []byte("holdfast-probe")
	_, err := kv.Txn(ctx, &pb.TxnRequest{
		Compare: []*pb.Compare{{Key: key, Target: pb.Compare_VERSION, Result: pb.Compare_LESS, TargetUnion: &pb.Compare_Version{}}},
		Success: []*pb.RequestOp{{Request: &pb.RequestOp_RequestPut{RequestPut: &pb.PutRequest{Key: key, Value: make([]byte, probeBytes)}}}},
	})
	// A full database does not count as a failed write. Its alarm reports it, and a restart may be what gives it room.
	if etcdclient.Denied(err) || errors.Is(rpctypes.Error(err), rpctypes.ErrNoSpace) {
		return nil
	}
	return err
}

// describeFailure says why a write failed, and whether etcd refused it. The same trouble always gives the same text, so
// that the status does not change with each reconcile.
func describeFailure(err error) (cause string, refused bool) {
	if code := status.Code(err); code == codes.InvalidArgument || code == codes.DataLoss {
		return rpctypes.ErrorDesc(err), true
	}
	return "the operator gets no answer on the client port", false
}
