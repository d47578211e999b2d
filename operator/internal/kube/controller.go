package kube

import (
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// ControllerOptions returns options that set the number of workers, and limit the pause after a failed reconcile. By
// default the pause doubles with each failure up to 1000 seconds, and reconciles triggered by watch events count too,
// so one second of errors from the API server could leave an object alone for minutes.
func ControllerOptions(workers int, longestPause time.Duration) controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: workers,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](5*time.Millisecond, longestPause),
	}
}
