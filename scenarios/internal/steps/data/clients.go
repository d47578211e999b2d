package data

import (
	"errors"
	"fmt"
	"time"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/history"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/traffic"
)

// ledgerPause is the pause between two writes of the client that adds new keys while the concurrent clients run.
const ledgerPause = 250 * time.Millisecond

func clientSteps() []step.Step {
	return step.Topic("Data", true,
		step.New(`concurrent clients put, get, delete and run transactions`, `concurrent clients put, get, delete and run transactions`, startClients),
		step.New(`a client writes constantly once it can`, `a client writes constantly once it can`, startWriter),
		step.New(`the clients have had (\d+) answers`, `the clients have had 15 answers`, awaitAnswers),
	)
}

func startClients(s *scene.Scene) error {
	c := s.Cluster
	if c.Workload != nil {
		return errors.New("the clients are at work already")
	}
	c.Workload = traffic.StartWorkload(s.Ctx, c.Members, c.EveryPod)
	return startWriter(s)
}

func startWriter(s *scene.Scene) error {
	if c := s.Cluster; c.Stream == nil {
		c.Stream = c.Ledger.Start(s.Ctx, c.Members, c.EveryPod, ledgerPause)
	}
	return nil
}

// awaitAnswers waits until etcd has responded to count calls of the concurrent clients since they started. It stops
// waiting if the cluster reports a loss of data that the injected faults explain.
func awaitAnswers(s *scene.Scene, count int) error {
	c := s.Cluster
	if c.Workload == nil {
		return errors.New("no earlier step has started the clients")
	}
	return s.Eventually(fmt.Sprint(count, " answers"), func() error {
		if c.Summary() == "DataLost" && history.MajorityLost(c.Recorded()) {
			return nil
		}
		return scene.Expect(c.Workload.Answers() >= count, "%d", c.Workload.Answers())
	})
}
