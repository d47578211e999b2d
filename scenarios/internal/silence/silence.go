// Package silence turns off what libraries log and count for the whole process.
package silence

import (
	"context"
	"io"

	"github.com/go-logr/logr"
	"google.golang.org/grpc/grpclog"
	"k8s.io/client-go/tools/metrics"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Libraries is scenarios.SilenceLibraries, for the tests of packages that scenarios imports.
func Libraries() {
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, io.Discard))
	klog.SetLogger(logr.Discard())
	log.SetLogger(logr.Discard())
	metrics.RequestResult = uncounted{}
}

type uncounted struct{}

func (uncounted) Increment(context.Context, string, string, string) {}
