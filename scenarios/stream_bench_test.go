package scenarios_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/measure"
)

// BenchmarkSnapshotStream compares the backup Job's program with stock etcdctl, by taking snapshots of one member with each
// in turn.
func BenchmarkSnapshotStream(b *testing.B) {
	etcdctl, agent := measure.Stock(b, "etcdctl"), filepath.Join(b.TempDir(), "holdfast-agent")
	measure.Run(b, "go", "-C", measure.Root(), "build", "-ldflags=-s -w", "-o", agent, "./operator/cmd/holdfast-agent")
	for _, megabytes := range []int64{100, 1000} {
		b.Run(fmt.Sprint(megabytes, "MB"), func(b *testing.B) {
			endpoint, id := etcdOfSize(b, megabytes*1e6)
			var ours, stock, peaks []float64
			for b.Loop() {
				dir := b.TempDir()
				took, peak := timeAndPeak(b, agent, "backup", "take", "--volume="+dir, "--path=demo/b.db", "--endpoint="+endpoint, "--cluster-id="+id)
				ours, peaks = append(ours, took), append(peaks, peak)
				took, _ = timeAndPeak(b, etcdctl, "--endpoints="+endpoint, "snapshot", "save", filepath.Join(dir, "stock.db"))
				stock = append(stock, took)
				_ = os.RemoveAll(dir)
			}
			b.ReportMetric(measure.Report(b, "s", ours)/measure.Report(b, "etcdctl-s", stock), "times-etcdctl")
			measure.Report(b, "peak-MB", peaks)
		})
	}
}

func etcdOfSize(b *testing.B, size int64) (endpoint, clusterID string) {
	etcd, value := measure.Etcd(b, b.TempDir()), make([]byte, 100_000)
	_, _ = rand.Read(value)
	for n := 0; ; n++ {
		_, putErr := etcd.Put(b.Context(), fmt.Sprint("key/", n), string(value))
		status, err := etcd.Status(b.Context(), etcd.Endpoints()[0])
		if err != nil || putErr != nil {
			b.Fatal(err, putErr)
		}
		if status.DbSize >= size {
			return etcd.Endpoints()[0], fmt.Sprintf("%x", status.Header.ClusterId)
		}
	}
}

// timeAndPeak runs a program and returns its time and its peak resident memory. It reads the peak while the program runs,
// since the figure from wait4 would include this process's memory from before the exec.
func timeAndPeak(b *testing.B, program string, args ...string) (seconds, megabytes float64) {
	cmd, ended, began := exec.CommandContext(b.Context(), program, args...), make(chan error), time.Now()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			if err != nil {
				b.Fatalf("%s: %v", cmd, err)
			}
			if megabytes == 0 {
				b.Fatalf("%s: its memory was never read", cmd)
			}
			return time.Since(began).Seconds(), megabytes
		case <-time.After(10 * time.Millisecond):
			// The program may have ended just now.
			if peak, err := measure.PeakMB(cmd.Process.Pid); err == nil {
				megabytes = max(megabytes, peak)
			}
		}
	}
}
