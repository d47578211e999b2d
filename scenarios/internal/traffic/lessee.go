package traffic

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
)

const (
	// renewedTTL is that of the lease which is renewed. It has no keys, so its expiry after the clients have stopped
	// does not move the revision. etcd counts it in real time at any speed.
	renewedTTL = 10 * time.Second
	// revokedTTL is that of the leases which get keys and are revoked. It outlasts any scenario.
	revokedTTL = 24 * time.Hour
	// leasedPrefix starts the keys of those leases.
	leasedPrefix = "leased/"
)

// leasedKeys returns the two keys of a lease, which are put and deleted only together.
func leasedKeys(folder string) []string { return []string{folder + "a", folder + "b"} }

// lessee is a client that keeps one lease alive. In turn with that it grants others, attaches keys and revokes them.
type lessee struct {
	members *Members

	mu    sync.Mutex
	calls []LeaseCall
}

// script is the calls that a client makes about one lease, and how far it has come.
type script struct {
	kinds []LeaseKind
	ttl   time.Duration
	id    int64
	done  int
}

func (l *lessee) run(ctx context.Context, pods func() []string) {
	scripts := []*script{
		{kinds: []LeaseKind{Grant, Renew}, ttl: renewedTTL},
		{kinds: []LeaseKind{Grant, Attach, Read, Read, Read, Read, Read, Revoke, Read}, ttl: revokedTTL},
	}
	for turn, at := 0, 0; awaitTick(ctx); turn++ {
		s, known := scripts[turn%len(scripts)], pods()
		if s.done == 0 {
			s.id = 1 + rand.Int64N(1<<62)
		}
		call := l.do(ctx, LeaseCall{Kind: s.kinds[s.done], ID: s.id, TTL: s.ttl, Pod: known[at%len(known)]})
		switch {
		case !call.Answered:
		case !call.Found && call.Kind != Revoke:
			s.done = 0
		case call.Kind != Renew:
			s.done = (s.done + 1) % len(s.kinds)
		}
		if !call.Answered || rand.N(4) == 0 {
			at++
		}
	}
}

func (l *lessee) do(ctx context.Context, call LeaseCall) LeaseCall {
	ctx, cancel := context.WithTimeout(ctx, giveUpAfter)
	defer cancel()
	call.Began = time.Now()
	err := l.members.Call(ctx, call.Pod, func(ctx context.Context, etcd Member) (err error) {
		if call.Found, err = sendLeaseCall(ctx, etcd, call); errors.Is(rpctypes.Error(err), rpctypes.ErrLeaseNotFound) {
			return nil
		}
		return err
	})
	call.Ended, call.Answered = time.Now(), err == nil
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls = append(l.calls, call)
	return call
}

func sendLeaseCall(ctx context.Context, etcd Member, call LeaseCall) (found bool, err error) {
	keys := leasedKeys(fmt.Sprintf("%s%x/", leasedPrefix, call.ID))
	switch call.Kind {
	case Grant:
		_, err = etcd.LeaseGrant(ctx, &pb.LeaseGrantRequest{ID: call.ID, TTL: int64(call.TTL.Seconds())})
	case Revoke:
		_, err = etcd.LeaseRevoke(ctx, &pb.LeaseRevokeRequest{ID: call.ID})
	case Attach:
		var puts []*pb.RequestOp
		for _, key := range keys {
			puts = append(puts, &pb.RequestOp{Request: &pb.RequestOp_RequestPut{RequestPut: &pb.PutRequest{Key: []byte(key), Lease: call.ID}}})
		}
		_, err = etcd.Txn(ctx, &pb.TxnRequest{Success: puts})
	case Read:
		response, err := etcd.Range(ctx, &pb.RangeRequest{Key: []byte(keys[0])})
		return len(response.GetKvs()) > 0, err
	case Renew:
		stream, err := etcd.LeaseKeepAlive(ctx)
		if err != nil {
			return false, err
		}
		_ = stream.Send(&pb.LeaseKeepAliveRequest{ID: call.ID}) // Recv returns the stream's error.
		response, err := stream.Recv()
		return response.GetTTL() > 0, err
	}
	return err == nil, err
}

func (l *lessee) history() []LeaseCall {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.calls)
}
