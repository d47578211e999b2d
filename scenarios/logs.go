package scenarios

import (
	"io"

	"github.com/go-logr/logr"
	"google.golang.org/grpc/grpclog"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// SilenceLibraries drops the process-wide logs of gRPC and the Kubernetes clients, which would complain of every fault
// that a scenario causes. Call it before anything else uses them. The operator's own log is kept with each world.
func SilenceLibraries() {
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, io.Discard))
	klog.SetLogger(logr.Discard())
	log.SetLogger(logr.Discard())
}
