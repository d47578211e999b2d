// Package measure has the helpers that the benchmarks share, and runs the stock etcd programs that they and some tests
// compare with.
package measure

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/holdfast-etcd/holdfast/scenarios/kubeworld"
)

// Cluster connects to the test cluster that BENCH_KUBECONFIG names. With none named, the benchmark is skipped.
func Cluster(b *testing.B) *kubeworld.Provider {
	b.Helper()
	kubeconfig := os.Getenv("BENCH_KUBECONFIG")
	if kubeconfig == "" {
		b.Skip("BENCH_KUBECONFIG names no cluster")
	}
	provider, err := kubeworld.Connect(b.Context(), kubeworld.Options{Kubeconfig: kubeconfig, AllowClusterWide: true, NodeImage: "docker.io/library/busybox:1.35"})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() {
		if err := provider.Close(context.Background()); err != nil {
			b.Error(err)
		}
	})
	return provider
}

// Against reports a result as a multiple of its target, under a name such as of-target-0.8-s.
func Against(b *testing.B, result, target float64, unit string) {
	b.ReportMetric(result/target, fmt.Sprintf("of-target-%g-%s", target, unit))
}

// Report reports the median of samples as the benchmark's result instead of ns/op, logs them all, and returns the
// median.
func Report(b *testing.B, unit string, samples []float64) float64 {
	b.Helper()
	if len(samples) == 0 {
		b.Fatal("nothing was measured")
	}
	sorted := slices.Sorted(slices.Values(samples))
	median := (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
	b.Logf("%s: %.2f", unit, sorted)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median, "median-"+unit)
	return median
}
