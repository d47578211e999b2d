package scenarios

import "github.com/holdfast-etcd/holdfast/scenarios/internal/silence"

// SilenceLibraries discards the process-wide logs of gRPC and the Kubernetes clients, which would complain of every
// fault that a scenario causes. Call it before anything else uses them. The operator's own log is not affected.
//
// It also disables client-go's request metric, which would keep a series for the address of every simulator ever
// started.
func SilenceLibraries() { silence.Libraries() }
