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

// probeBytes is the size of a small value. A member that cannot take it is of no use to clients.
const probeBytes = 1 << 10

// write has the member commit a transaction. It holds a put, so it goes through the log and the limits of any write.
// Its condition is never true, so it changes no key and no revision.
func write(ctx context.Context, kv pb.KVClient) error {
	key := []byte("holdfast-probe")
	_, err := kv.Txn(ctx, &pb.TxnRequest{
		Compare: []*pb.Compare{{Key: key, Target: pb.Compare_VERSION, Result: pb.Compare_LESS, TargetUnion: &pb.Compare_Version{}}},
		Success: []*pb.RequestOp{{Request: &pb.RequestOp_RequestPut{RequestPut: &pb.PutRequest{Key: key, Value: make([]byte, probeBytes)}}}},
	})
	// A full database is reported by its alarm, and a restart may be what gives it room.
	if etcdclient.Denied(err) || errors.Is(rpctypes.Error(err), rpctypes.ErrNoSpace) {
		return nil
	}
	return err
}

// describeFailure gives the same text for the same trouble, so that status does not change with each look.
func describeFailure(err error) (cause string, refused bool) {
	if code := status.Code(err); code == codes.InvalidArgument || code == codes.DataLoss {
		return rpctypes.ErrorDesc(err), true
	}
	return "the operator gets no answer on the client port", false
}
