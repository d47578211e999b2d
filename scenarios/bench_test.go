package scenarios_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/holdfast-etcd/holdfast/scenarios"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/measure"
	"github.com/holdfast-etcd/holdfast/scenarios/simworld"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

func durations(b *testing.B, worlds world.Provider, tags string) map[string]time.Duration {
	took := map[string]time.Duration{}
	for _, r := range runBuiltIn(b.Context(), b, worlds, tags, 1) {
		if r.Outcome != scenarios.Passed {
			b.Fatalf("%s: %s: %s", r.Name, r.Outcome, r.Detail)
		}
		took[r.Name] = r.Duration
	}
	return took
}

// BenchmarkRebootMemory measures the memory of one scenario. It comes first, so that no earlier world has grown the heap.
// Time is measured separately, since reading the memory figures slows the processes down.
func BenchmarkRebootMemory(b *testing.B) {
	ctx, stop := context.WithCancel(b.Context())
	peak := make(chan int)
	go func() {
		most := 0
		for ticks := time.Tick(20 * time.Millisecond); ctx.Err() == nil; <-ticks {
			most = max(most, proportional(os.Getpid()))
		}
		peak <- most
	}()
	for b.Loop() {
		durations(b, simworld.Provider{}, "@reboot")
	}
	stop()
	b.ReportMetric(0, "ns/op")
	megabytes := float64(<-peak) / 1e6
	b.ReportMetric(megabytes, "peak-PSS-MB")
	measure.Against(b, megabytes, 200, "MB")
}

// proportional returns the proportional set size (PSS), in bytes, of a process and its descendants. It needs Linux. A
// process that has ended counts as zero.
func proportional(pid int) (total int) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	// Until its exec, a child of a Go program shares its parent's address space, and would count all of that again.
	const forkedWithoutExec = 0x40
	if stat, err := process.Stat(); err != nil || stat.Flags&forkedWithoutExec != 0 {
		return 0
	}
	if memory, err := process.ProcSMapsRollup(); err == nil {
		total = int(memory.Pss)
	}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(children)) {
			child, _ := strconv.Atoi(field)
			total += proportional(child)
		}
	}
	return total
}

// BenchmarkRebootScenario times one scenario, including the world's start and stop and the check of the seven promises.
func BenchmarkRebootScenario(b *testing.B) {
	var seconds []float64
	for b.Loop() {
		for _, took := range durations(b, simworld.Provider{}, "@reboot") {
			seconds = append(seconds, took.Seconds())
		}
	}
	measure.Against(b, measure.Report(b, "s", seconds), 0.8, "s")
}

// BenchmarkBothWorlds runs each scenario once in each world, one at a time. The simulator's time includes its start,
// and the cluster's includes neither its start nor the clean-up.
func BenchmarkBothWorlds(b *testing.B) {
	const tags = "@core && @restarts, @core && @storage"
	cluster := measure.Cluster(b)
	simulated, actual := durations(b, simworld.Provider{}, tags), durations(b, cluster, tags)
	var ratios []float64
	var lines []string
	for name, took := range simulated {
		if other, ok := actual[name]; ok {
			ratios = append(ratios, other.Seconds()/took.Seconds())
			lines = append(lines, fmt.Sprintf("%5.1fs %5.1fs  %s", took.Seconds(), other.Seconds(), name))
		}
	}
	slices.Sort(lines)
	b.Log("simulator, cluster, scenario\n" + strings.Join(lines, "\n"))
	measure.Against(b, measure.Report(b, "times-faster", ratios), 20, "times")
}
