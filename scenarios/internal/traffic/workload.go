package traffic

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"
)

const (
	clients, watchers = 3, 2
	// callInterval is the period at which all clients call at the same instant. That makes the calls overlap, although they
	// are few.
	callInterval = 125 * time.Millisecond
	// giveUpAfter is how long a client waits for a response before the call's outcome counts as unknown.
	giveUpAfter = time.Second
	// The clients move to a new key after callsPerKey calls, or unknownsPerKey writes with an unknown outcome. Each
	// such write can double the time that the linearizability check of a key takes.
	callsPerKey, unknownsPerKey = 200, 6
)

// Workload is concurrent clients that put, get, delete and swap the value of one key, that watch all keys, and that hold
// leases. It records every call.
type Workload struct {
	watchers []*watcher
	lessee   *lessee
	members  *Members
	pods     func() []string
	stop     func()

	mu      sync.Mutex
	history []Call
	answers int
	// key is the number of the key in use. calls counts the calls on it, and unknowns its writes with an unknown
	// outcome.
	key, calls, unknowns int
}

// StartWorkload starts the concurrent clients. It may be called before the cluster exists.
func StartWorkload(ctx context.Context, m *Members, pods func() []string) *Workload {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	w := &Workload{members: m, pods: pods, lessee: &lessee{members: m}, stop: func() {
		cancel()
		running.Wait()
	}}
	for client := range clients {
		running.Go(func() { w.run(ctx, client) })
	}
	for i := range watchers {
		watching := &watcher{members: m}
		w.watchers = append(w.watchers, watching)
		running.Go(func() { watching.run(ctx, pods, i) })
	}
	running.Go(func() { w.lessee.run(ctx, pods) })
	return w
}

// Watches returns what each watcher has received so far.
func (w *Workload) Watches() (all []Watch) {
	for _, watching := range w.watchers {
		all = append(all, watching.history())
	}
	return all
}

// LeaseCalls returns the calls about leases so far, in order.
func (w *Workload) LeaseCalls() []LeaseCall { return w.lessee.history() }

// Stop ends the clients, and may be called again.
func (w *Workload) Stop() { w.stop() }

// History returns the calls so far, in the order in which they ended.
func (w *Workload) History() []Call {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.history)
}

// Answers returns the number of calls that got a successful response.
func (w *Workload) Answers() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.answers
}

func keyName(number int) string { return fmt.Sprint("register/", number) }

// awaitTick waits for the next instant at which the clients call. It returns false if the context ends first.
func awaitTick(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(time.Until(time.Now().Truncate(callInterval).Add(callInterval))):
		return true
	}
}

func (w *Workload) run(ctx context.Context, client int) {
	var seen string
	for n, at := 0, client; awaitTick(ctx); n++ {
		pods := w.pods()
		w.mu.Lock()
		call := Call{Client: client, Pod: pods[at%len(pods)], Key: keyName(w.key), Kind: []Kind{Get, Get, Get, Put, Put, Swap, Swap, Delete}[rand.N(8)]}
		w.mu.Unlock()
		if call.Kind == Put || call.Kind == Swap {
			call.Value, call.Expected = fmt.Sprint(client, "-", n), seen
		}
		trying, cancel := context.WithTimeout(ctx, giveUpAfter)
		call, _ = w.do(trying, call)
		cancel()
		if call.Outcome == Answered {
			seen = call.after(call.Found)
		}
		if call.Outcome != Answered || rand.N(4) == 0 {
			at++
		}
	}
}

// ReadBack reads every key once more, so that the linearizability check also detects a write lost after the last call.
// It then lets the watchers catch up. The clients must have been stopped.
func (w *Workload) ReadBack(ctx context.Context, pod string) error {
	w.mu.Lock()
	last := w.key
	w.mu.Unlock()
	for key := range last + 1 {
		if _, err := w.do(ctx, Call{Pod: pod, Key: keyName(key), Kind: Get}); err != nil {
			return err
		}
	}
	for _, watching := range w.watchers {
		if err := watching.catchUp(ctx, pod); err != nil {
			return err
		}
	}
	return nil
}

func (w *Workload) do(ctx context.Context, call Call) (Call, error) {
	// gRPC fills in the peer only once it has opened a stream, so an empty one means that the call was never sent.
	var reached peer.Peer
	call.Began = time.Now()
	err := w.members.Call(ctx, call.Pod, func(ctx context.Context, etcd Member) (err error) {
		call.Found, err = send(ctx, etcd, call, grpc.Peer(&reached))
		return err
	})
	call.Ended = time.Now()
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case err == nil:
		call.Outcome = Answered
		w.answers++
	case reached.Addr == nil || call.Kind == Get:
		call.Outcome = NoEffect
	default:
		call.Outcome = Unknown
		w.unknowns++
	}
	if call.Outcome != NoEffect {
		w.calls++
	}
	if w.calls >= callsPerKey || w.unknowns >= unknownsPerKey {
		w.key, w.calls, w.unknowns = w.key+1, 0, 0
	}
	w.history = append(w.history, call)
	return call, err
}

// send makes the call to etcd, and returns the value that the key had before it.
func send(ctx context.Context, etcd Member, call Call, option grpc.CallOption) (string, error) {
	key := []byte(call.Key)
	put, get := &pb.PutRequest{Key: key, Value: []byte(call.Value), PrevKv: true}, &pb.RangeRequest{Key: key}
	switch call.Kind {
	case Put:
		response, err := etcd.Put(ctx, put, option)
		return string(response.GetPrevKv().GetValue()), err
	case Delete:
		response, err := etcd.DeleteRange(ctx, &pb.DeleteRangeRequest{Key: key, PrevKv: true}, option)
		return valueOf(response.GetPrevKvs()), err
	case Get:
		response, err := etcd.Range(ctx, get, option)
		return valueOf(response.GetKvs()), err
	}
	compare := &pb.Compare{Key: key, Target: pb.Compare_VALUE, TargetUnion: &pb.Compare_Value{Value: []byte(call.Expected)}}
	if call.Expected == "" {
		compare.Target, compare.TargetUnion = pb.Compare_CREATE, &pb.Compare_CreateRevision{}
	}
	response, err := etcd.Txn(ctx, &pb.TxnRequest{
		Compare: []*pb.Compare{compare},
		Success: []*pb.RequestOp{{Request: &pb.RequestOp_RequestPut{RequestPut: put}}},
		Failure: []*pb.RequestOp{{Request: &pb.RequestOp_RequestRange{RequestRange: get}}},
	}, option)
	if err != nil || response.Succeeded {
		return call.Expected, err
	}
	return valueOf(response.Responses[0].GetResponseRange().GetKvs()), nil
}

func valueOf(kvs []*mvccpb.KeyValue) string {
	if len(kvs) == 0 {
		return ""
	}
	return string(kvs[0].Value)
}
