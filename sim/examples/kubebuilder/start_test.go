package kubebuilder

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/testtool"
)

// BenchmarkStart times the suite's two set-ups, each with its CRD and webhook
// configurations. "start" ends when the set-up returns, and "first-write" when a
// new client has also created a ConfigMap. Stopping is not counted.
func BenchmarkStart(b *testing.B) {
	b.Run("envtest", func(b *testing.B) { report(b, func() lap { return timeStart(b, startEnvtest) }) })
	// A process parses the built-in schemas and compiles each CRD only once, so its first cluster is its slowest.
	b.Run("sim-first-in-process", func(b *testing.B) {
		report(b, func() (l lap) {
			cmd := exec.Command(os.Args[0], "-test.run=^$", "-test.bench=^BenchmarkStart$/^sim-later$", "-test.benchtime=1x")
			cmd.Env = append(os.Environ(), printLap+"=1")
			var printed bytes.Buffer
			cmd.Stderr = &printed
			require.NoError(b, cmd.Run())
			_, err := fmt.Fscan(&printed, &l.start, &l.firstWrite)
			require.NoError(b, err)
			return l
		})
	})
	b.Run("sim-later", func(b *testing.B) {
		if first := timeStart(b, startSimulator); os.Getenv(printLap) != "" {
			fmt.Fprintln(os.Stderr, int64(first.start), int64(first.firstWrite))
		}
		report(b, func() lap { return timeStart(b, startSimulator) })
	})
}

const printLap = "BENCHMARK_PRINTS_FIRST_LAP"

type lap struct{ start, firstWrite time.Duration }

func report(b *testing.B, measure func() lap) {
	var total lap
	for b.Loop() {
		l := measure()
		total.start += l.start
		total.firstWrite += l.firstWrite
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(total.start.Seconds()*1000/float64(b.N), "start-ms")
	b.ReportMetric(total.firstWrite.Seconds()*1000/float64(b.N), "first-write-ms")
}

func timeStart(b *testing.B, start setUp) (l lap) {
	scope := &testtool.Scope{TB: b}
	defer scope.End()
	began := time.Now()
	config, _ := start(scope)
	l.start = time.Since(began)
	require.NoError(b, newClient(b, config).Create(b.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "first"}}))
	l.firstWrite = time.Since(began)
	return l
}
