// Package controller holds what the simulator's controllers have in common:
// the environment that each is started with, and a work queue.
package controller

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/record"
)

// Env holds the clients, informers and settings that each of the simulator's controllers is given. A controller is an
// ordinary API client, so a test can intercept its writes with sim.Cluster.PrependReactor like any other client's.
type Env struct {
	// These clients authenticate as this controller's own user.
	Client   kubernetes.Interface
	Metadata metadata.Interface
	Dynamic  dynamic.Interface
	// Informers is shared by all controllers and never resyncs. A controller
	// asks for its informers while it is being constructed.
	Informers informers.SharedInformerFactory
	Recorder  record.EventRecorder
	Speed     Speed
	Log       logr.Logger
}

// Runner is a controller that has been constructed and is ready to run.
type Runner interface {
	// Run is called once, after the shared informers have synced. It returns when ctx has ended and all of the
	// controller's goroutines have exited.
	Run(ctx context.Context)
}

// Speed is how many times faster than real Kubernetes the simulator runs.
type Speed float64

// Scale converts a duration in real Kubernetes to the duration in the simulator, by dividing it by the speed.
func (s Speed) Scale(d time.Duration) time.Duration {
	return time.Duration(float64(d) / float64(s))
}
