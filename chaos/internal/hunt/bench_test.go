package hunt

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/holdfast-etcd/holdfast/chaos/internal/summary"
	"github.com/holdfast-etcd/holdfast/chaos/internal/trial"
	"github.com/holdfast-etcd/holdfast/scenarios"
	"github.com/holdfast-etcd/holdfast/scenarios/simworld"
)

func benchmark(b *testing.B, trials int, target float64, mix trial.Mix, progress func(*summary.Summary)) {
	for b.Loop() {
		s, err := Run(b.Context(), Options{
			Run: summary.Run{Seed: 1, Shards: 1, Mix: mix}, Trials: trials, MaxFailures: 1, Concurrency: DefaultConcurrency(), StepTimeout: 90 * time.Second, Dir: b.TempDir(),
			ShowProgress: progress, Log: func(line string) { b.Log(line) },
			Play: func(ctx context.Context, script scenarios.Script, dir string) (scenarios.Result, error) {
				return script.Run(ctx, simworld.Provider{}, dir)
			},
		})
		if err != nil || s.Failed > 0 {
			b.Fatal(s, err)
		}
		b.ReportMetric(0, "ns/op")
		perHour := float64(s.Trials) / s.Seconds * 3600
		b.ReportMetric(perHour, "trials/h")
		b.ReportMetric(perHour/target, fmt.Sprintf("of-target-%g-trials/h", target))
		b.ReportMetric(s.CPUSeconds/float64(s.Trials), "CPU-s/trial")
	}
}

// BenchmarkWholeMix comes first, so that no earlier hunt has grown the heap. It compares the memory of this process
// over the first tenth of the run with that over the last.
func BenchmarkWholeMix(b *testing.B) {
	const trials = 200
	self, err := procfs.Self()
	if err != nil {
		b.Fatal(err)
	}
	var resident []float64
	benchmark(b, trials, 5000, trial.Mix{}, func(*summary.Summary) {
		status, err := self.NewStatus()
		if err != nil {
			b.Error(err)
		}
		resident = append(resident, float64(status.RssAnon)/1e6)
	})
	b.ReportMetric(slices.Max(resident[:trials/10]), "first-tenth-peak-MB")
	b.ReportMetric(slices.Max(resident[trials-trials/10:trials]), "last-tenth-peak-MB")
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.HeapAlloc)/1e6, "heap-after-MB")
}

func BenchmarkCreateResizeDelete(b *testing.B) {
	only := []string{"create", "resize", "delete"}
	b.Run("with faults", func(b *testing.B) { benchmark(b, 80, 2000, trial.Mix{Operations: only}, func(*summary.Summary) {}) })
	b.Run("alone", func(b *testing.B) {
		benchmark(b, 80, 2000, trial.Mix{Operations: only, Faults: []string{"none"}}, func(*summary.Summary) {})
	})
}
