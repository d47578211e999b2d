package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// Poll is the time between two looks at a condition.
	Poll = 25 * time.Millisecond
	// Pause is for how long nothing must change before an operator is taken to have reacted. A controller-runtime manager
	// checks every 100 ms whether its caches are filled.
	Pause = 500 * time.Millisecond
	// leastStart is what an operator has to start in, if the target's timeout is shorter.
	leastStart = time.Minute
)

// Await waits until done returns true, for at most limit, and reports whether it has.
func Await(ctx context.Context, limit time.Duration, done func() bool) bool {
	return wait.PollUntilContextTimeout(ctx, Poll, limit, true, func(context.Context) (bool, error) { return done(), nil }) == nil
}

// Quiet returns for how long nothing has changed, and the operator has been at work without starting a watch. It is zero
// while the operator is starting or must list again.
func (b *Bed) Quiet() time.Duration {
	watches := b.operator.Watches()
	defer b.lock()()
	watching := false
	for _, w := range watches {
		if w.Pod != b.pod || w.Opened.Before(b.restarted) {
			continue
		}
		if watching, b.watched[w.Resource] = true, true; w.Opened.After(b.active) {
			b.active = w.Opened
		}
		if since, due := b.faults.relisting[w.Resource]; due && w.Opened.After(since) {
			delete(b.faults.relisting, w.Resource)
		}
	}
	if !watching || !b.podReady || b.elects && len(b.locks) == 0 || len(b.faults.relisting) > 0 {
		return 0
	}
	return time.Since(b.active)
}

// Paused reports whether the cluster has been quiet for [Pause]. On a busy machine a process may not have had its turn
// by then, so it waits a few times longer while one is ready to run.
func (b *Bed) Paused() bool {
	quiet := b.Quiet()
	return quiet >= 4*Pause || quiet >= Pause && !runnable(b.Cluster.Processes())
}

// runnable reports whether a thread of one of the processes is running, or waits for a CPU.
func runnable(pids []int) bool {
	for _, pid := range pids {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", pid))
		for _, thread := range threads {
			if stat, _ := os.ReadFile(thread); strings.Contains(string(stat), ") R ") {
				return true
			}
		}
	}
	return false
}

func (b *Bed) startTimeout() time.Duration { return max(b.Target.Timeout, leastStart) }

// AwaitOperator waits until the operator is ready and watches something.
func (b *Bed) AwaitOperator(ctx context.Context) error {
	var exited bool
	if Await(ctx, b.startTimeout(), func() bool {
		exited = b.logs.runs(b) > 2
		return exited || b.Quiet() > 0
	}) && !exited {
		return nil
	}
	return b.notStarted(ctx)
}

// awaitDeployment waits until the operator's Deployment is available. It is for a bed that records no changes.
func (b *Bed) awaitDeployment(ctx context.Context) error {
	var d appsv1.Deployment
	key := client.ObjectKey{Namespace: b.Target.Operator.Namespace, Name: b.Target.Operator.Deployment}
	if Await(ctx, b.startTimeout(), func() bool {
		return b.Client.Get(ctx, key, &d) == nil && d.Status.AvailableReplicas > 0 && len(b.operator.Watches()) > 0
	}) {
		return nil
	}
	return b.notStarted(ctx)
}

func (b *Bed) notStarted(ctx context.Context) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.New("the operator has not become ready and begun to watch\n" + b.Hints(ctx))
}

// Begin marks the start of the scenario's steps.
func (b *Bed) Begin() {
	defer b.lock()()
	b.started = true
}
