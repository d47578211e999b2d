// Package scenarios runs Gherkin features against the operator. Each scenario runs in a world, which is a simulated or
// a real Kubernetes cluster. After its last step, the operator's seven guarantees, called promises, are checked (see
// docs/checks.md). The evidence of a run that did not pass is a folder of logs, events and API objects.
package scenarios

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/feature"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// MaxConcurrency is the limit of [Options.Concurrency]. It is more simulators than a large machine can run at once.
const MaxConcurrency = 256

// ErrReportLost is returned, together with the results, by a run whose report could not be written in full.
var ErrReportLost = errors.New("the report could not be written")

// Options say what to run, and where.
type Options struct {
	Sources []Source
	Worlds  world.Provider
	// Tags selects scenarios, as in "@a,@b && ~@c".
	Tags        string
	Concurrency int
	// Format is one of [Formats]. The report goes to Output.
	Format string
	Output io.Writer
	Colors bool
	// EvidenceDir gets a new folder of logs for each run that fails or is inconclusive. Empty means the system's temp
	// dir.
	EvidenceDir string
}

// Check reports every mistake in the options and in their feature files. It needs no Kubernetes cluster.
func (o Options) Check() error {
	_, err := Compile(o.Sources, o.Tags)
	return errors.Join(o.CheckSettings(), err)
}

// CheckSettings checks the format and the concurrency. Unlike [Options.Check], it does not parse the feature files.
func (o Options) CheckSettings() error {
	var errs []error
	if !slices.Contains(Formats(), o.Format) {
		errs = append(errs, fmt.Errorf("the format %q is none of %v", o.Format, Formats()))
	}
	if o.Concurrency < 1 || o.Concurrency > MaxConcurrency {
		errs = append(errs, fmt.Errorf("the concurrency must be from 1 to %d", MaxConcurrency))
	}
	return errors.Join(errs...)
}

// Run compiles the feature files, leaves out the built-in scenarios that o.Worlds can never run, and runs the rest.
func Run(ctx context.Context, o Options) ([]Result, error) {
	suite, err := Compile(o.Sources, o.Tags)
	if err != nil {
		return nil, errors.Join(o.CheckSettings(), err)
	}
	suite, _ = suite.For(o.Worlds)
	return suite.Run(ctx, o)
}

func (suite Suite) runOne(ctx context.Context, s *feature.Scenario, o Options) record {
	if suite.target != nil {
		return runOnTarget(ctx, s, suite.target, o.EvidenceDir)
	}
	return runScenario(ctx, s, o.Worlds, o.EvidenceDir)
}

// Run runs the suite, ignoring the options' sources and tags, and returns a result for each scenario, in order. An
// inconclusive scenario is run once more, alone, after the others. The error is either bad input, found before any scenario
// has started, or [ErrReportLost].
func (suite Suite) Run(ctx context.Context, o Options) ([]Result, error) {
	if err := o.CheckSettings(); err != nil {
		return nil, err
	}
	began, out := time.Now(), &reporter{Options: o}
	records := make([]record, len(suite.scenarios))
	var running errgroup.Group
	running.SetLimit(o.Concurrency)
	for i, s := range suite.scenarios {
		running.Go(func() error {
			records[i] = suite.runOne(ctx, s, o)
			out.ended(records[i], records[i].Outcome != Inconclusive)
			return nil
		})
	}
	_ = running.Wait() // No goroutine returns an error.
	results := make([]Result, len(records))
	for i, first := range records {
		if first.Outcome == Inconclusive {
			second := suite.runOne(ctx, first.scenario, o)
			if second.Result = first.Then(second.Result); second.First != nil {
				records[i] = second
			}
			out.ended(records[i], true)
		}
		results[i] = records[i].Result
	}
	return results, out.finish(records, time.Since(began))
}
