// Package controller holds what the simulator's controllers have in common:
// the environment that each is started with, and a work queue.
package controller

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/record"
)

// Env is everything that a controller may use. A controller is an ordinary
// client of the API, so its writes pass the same reactors as anyone else's.
type Env struct {
	// Client and Metadata act as the controller's own user.
	Client   kubernetes.Interface
	Metadata metadata.Interface
	// Informers is shared by all controllers and never resyncs. A controller
	// asks for its informers while it is being constructed.
	Informers informers.SharedInformerFactory
	Recorder  record.EventRecorder
	Speed     Speed
	Log       logr.Logger
}

// Runner is a constructed controller.
type Runner interface {
	// Run is called once, after the shared informers have synced. It returns
	// when ctx has ended and all its goroutines have.
	Run(ctx context.Context)
}

// Speed is how many times faster than real Kubernetes the simulator runs.
type Speed float64

// Scale returns how long a period of real Kubernetes lasts in the simulator.
func (s Speed) Scale(d time.Duration) time.Duration {
	return time.Duration(float64(d) / float64(s))
}
