package differential

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/workqueue"

	"github.com/holdfast-etcd/holdfast/sim/internal/realserver"
	"github.com/holdfast-etcd/holdfast/sim/internal/testtool"
)

// up starts holdfast-sim in a new folder, with its nodes and controllers, and returns once it has said that it is ready.
func up(b testing.TB, binary string) (config *rest.Config, pid int) {
	cmd := exec.Command(binary, "up")
	output, err := cmd.StdoutPipe()
	require.NoError(b, err)
	require.NoError(b, cmd.Start())
	b.Cleanup(func() { require.NoError(b, errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait())) })
	line, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(b, err)
	config, err = clientcmd.BuildConfigFromFlags("", strings.Split(line, "'")[1])
	require.NoError(b, err)
	config.QPS = -1
	return config, cmd.Process.Pid
}

// BenchmarkUp starts envtest and holdfast-sim in turn, with no CRD, and reports the median of each.
func BenchmarkUp(b *testing.B) {
	binary := buildSimulator(b)
	var actual, simulated []float64
	timed := func(start func(testing.TB)) float64 {
		scope := &testtool.Scope{TB: b}
		defer scope.End()
		began := time.Now()
		start(scope)
		return time.Since(began).Seconds() * 1000
	}
	for b.Loop() {
		actual = append(actual, timed(func(t testing.TB) { realserver.Start(t) }))
		simulated = append(simulated, timed(func(t testing.TB) { up(t, binary) }))
	}
	median := func(all []float64) float64 { return slices.Sorted(slices.Values(all))[len(all)/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(actual), "envtest-ms")
	b.ReportMetric(median(simulated), "sim-ms")
	b.ReportMetric(median(actual)/median(simulated), "times")
}

const (
	storedObjects, watches, timedWrites = 10_000, 100, 3_000
	writers                             = 8
)

// write creates or replaces the ConfigMaps with the numbers from first to below end. Each has 1 KiB of data.
func write(b *testing.B, config *rest.Config, first, end int, update bool) {
	api := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps("default")
	workqueue.ParallelizeUntil(b.Context(), writers, end-first, func(i int) {
		m := &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("m", first+i), Labels: map[string]string{"updated": fmt.Sprint(update)}},
			Data:       map[string]string{"a": strings.Repeat("x", 1024)},
		}
		var err error
		if update {
			_, err = api.Update(b.Context(), m, metav1.UpdateOptions{})
		} else {
			_, err = api.Create(b.Context(), m, metav1.CreateOptions{})
		}
		assert.NoError(b, err)
	})
}

// writeRate returns the updates a second that a server with many objects takes, until every watch has seen them all.
func writeRate(b *testing.B, config *rest.Config) float64 {
	config.ContentType = runtime.ContentTypeProtobuf
	write(b, config, 0, storedObjects, false)
	api := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps("default")
	list, err := api.List(b.Context(), metav1.ListOptions{Limit: 1})
	require.NoError(b, err)
	var watching sync.WaitGroup
	for range watches {
		watcher, err := api.Watch(b.Context(), metav1.ListOptions{ResourceVersion: list.ResourceVersion})
		require.NoError(b, err)
		watching.Go(func() {
			defer watcher.Stop()
			for seen := range timedWrites {
				if event := <-watcher.ResultChan(); event.Type != watch.Modified {
					b.Errorf("a watch has ended after %d events: %v", seen, event)
					return
				}
			}
		})
	}
	began := time.Now()
	write(b, config, 0, timedWrites, true)
	watching.Wait()
	return timedWrites / time.Since(began).Seconds()
}

// BenchmarkWrites measures both servers, each in processes of its own, under the same load.
func BenchmarkWrites(b *testing.B) {
	binary := buildSimulator(b)
	for b.Loop() {
		scope := &testtool.Scope{TB: b}
		actual := writeRate(b, realserver.Start(scope))
		scope.End()
		config, _ := up(scope, binary)
		simulated := writeRate(b, config)
		scope.End()
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(actual, "envtest-writes/s")
		b.ReportMetric(simulated, "sim-writes/s")
		b.ReportMetric(simulated/actual, "times")
	}
}

// BenchmarkMemory reports the peak resident memory of holdfast-sim with 10,000 objects, and with ten times as many.
func BenchmarkMemory(b *testing.B) {
	binary := buildSimulator(b)
	for b.Loop() {
		config, pid := up(b, binary)
		peak := func() float64 {
			var kib float64
			status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
			require.NoError(b, err)
			_, after, _ := strings.Cut(string(status), "VmHWM:")
			_, err = fmt.Sscan(after, &kib)
			require.NoError(b, err)
			return kib / 1024
		}
		write(b, config, 0, storedObjects, false)
		few := peak()
		write(b, config, storedObjects, 10*storedObjects, false)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(few, "MiB-at-10k")
		b.ReportMetric(peak(), "MiB-at-100k")
		b.ReportMetric(peak()/few, "times")
	}
}
