package scenarios

import (
	"context"
	"io"

	"github.com/go-logr/logr"
	"google.golang.org/grpc/grpclog"
	"k8s.io/client-go/tools/metrics"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// SilenceLibraries discards the process-wide logs of gRPC and the Kubernetes clients, which would complain of every
// fault that a scenario causes. Call it before anything else uses them. The operator's own log is not affected.
//
// It also disables client-go's request metric, which would keep a series for the address of every simulator ever
// started.
func SilenceLibraries() {
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, io.Discard))
	klog.SetLogger(logr.Discard())
	log.SetLogger(logr.Discard())
	metrics.RequestResult = uncounted{}
}

type uncounted struct{}

func (uncounted) Increment(context.Context, string, string, string) {}
