package steps

import (
	"context"
	"errors"
	"fmt"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/traffic"
)

const (
	// fewestGoodCalls is how many of the clients' calls must have been answered for their history to mean anything.
	fewestGoodCalls = 15
	// checkLimit bounds the search for a linearization.
	checkLimit = 30 * time.Second
	// ledgerPause paces the writer of keys that are never overwritten, which runs beside the clients.
	ledgerPause = 250 * time.Millisecond
)

func clientSteps() []Step {
	return topic("Data", true,
		step(`concurrent clients put, get, delete and run transactions`, `concurrent clients put, get, delete and run transactions`, (*Scene).startClients),
		step(`a client writes constantly once it can`, `a client writes constantly once it can`, (*Scene).startWriter),
		step(`the clients have had (\d+) answers`, `the clients have had 15 answers`, (*Scene).awaitAnswers),
	)
}

func (s *Scene) startClients() error {
	c := s.it
	if c.workload != nil {
		return errors.New("the clients are at work already")
	}
	c.workload = traffic.StartWorkload(s.ctx, c.members, c.everyPod)
	return s.startWriter()
}

func (s *Scene) startWriter() error {
	if c := s.it; c.stream == nil {
		c.stream = c.ledger.Start(s.ctx, c.members, c.everyPod, ledgerPause)
	}
	return nil
}

// awaitAnswers counts from the clients' start. It gives up on a cluster whose loss has been reported.
func (s *Scene) awaitAnswers(count int) error {
	c := s.it
	if c.workload == nil {
		return errors.New("no earlier step has started the clients")
	}
	return s.eventually(fmt.Sprint(count, " answers"), func() error {
		if c.witness.exceeded() && c.witness.summary() == "DataLost" {
			return nil
		}
		return expect(c.workload.Good() >= count, "%d", c.workload.Good())
	})
}

// linearizable judges the clients' history, up to where a promise stopped covering it.
func (s *Scene) linearizable(c *subject, serves bool) error {
	if c.workload == nil {
		return nil
	}
	good := c.workload.Good()
	end := c.exemptFrom()
	if serves && end.IsZero() {
		if err := s.eventually("a last read of each key", func() error { return c.workload.ReadBack(s.ctx, c.everyPod()[0]) }); err != nil {
			return fmt.Errorf("%w: %w", ErrInconclusive, err)
		}
	}
	history := c.workload.History()
	if !end.IsZero() {
		history = traffic.Until(history, end)
	}
	switch err := traffic.Linearizable(history, checkLimit); {
	case errors.Is(err, traffic.ErrUndecided):
		return fmt.Errorf("%w: %w", ErrInconclusive, err)
	case err != nil:
		return fmt.Errorf("%w: %w", errDurable, err)
	}
	return expect(good >= fewestGoodCalls, "%w: only %d of the clients' calls were answered, and it takes %d", ErrInconclusive, good, fewestGoodCalls)
}

// sameHashes compares the members' stores, once they have come to one revision.
func (s *Scene) sameHashes(c *subject) error {
	cluster, err := s.read(c)
	if err != nil || !c.witness.forfeit().IsZero() {
		return client.IgnoreNotFound(err)
	}
	pods := c.podNames(*cluster.Spec.Size)
	err = s.eventually("every member to come to one revision", func() error {
		var hashes []storeHash
		for _, pod := range pods {
			err := c.members.Call(s.ctx, pod, func(ctx context.Context, etcd traffic.Member) error {
				r, err := etcd.HashKV(ctx, &pb.HashKVRequest{})
				hashes = append(hashes, storeHash{pod, r.GetHeader().GetRevision(), r.GetCompactRevision(), r.GetHash()})
				return err
			})
			if err != nil {
				return err
			}
		}
		return compareHashes(hashes)
	})
	if err != nil && !errors.Is(err, errOneHistory) {
		return fmt.Errorf("%w: the members' hashes were not compared: %w", ErrInconclusive, err)
	}
	return err
}

// storeHash covers the revisions from compacted to revision.
type storeHash struct {
	pod                 string
	revision, compacted int64
	hash                uint32
}

func compareHashes(hashes []storeHash) error {
	for _, h := range hashes {
		switch first := hashes[0]; {
		case h.revision != first.revision || h.compacted != first.compacted:
			return fmt.Errorf("%s has the revisions %d to %d, and %s %d to %d", first.pod, first.compacted, first.revision, h.pod, h.compacted, h.revision)
		case h.hash != first.hash:
			return finalError{fmt.Errorf("%w: at revision %d, %s has the hash %x and %s has %x", errOneHistory, h.revision, first.pod, first.hash, h.pod, h.hash)}
		}
	}
	return nil
}
