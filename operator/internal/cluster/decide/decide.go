// Package decide turns a cluster's spec and what was observed into the next actions and the status.
//
// It is pure. It does no I/O and remembers nothing, and the time and new private keys come in as arguments, so the
// operator may crash after any action. A decision is a list of steps that run in order: start reading at steps.go. Each
// step is given a [view.View] of the cluster, and returns a [step.Result] that says what it wants.
package decide

import (
	"cmp"
	"time"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/status"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

// Decision is what the reconciler is to do next.
type Decision struct {
	// First holds the writes that persist the operator's state. If one of them fails, no other action may be carried
	// out.
	First []action.Action
	// Chains are the other actions. One chain does not depend on another.
	Chains []action.Chain
	Status v1alpha1.EtcdClusterStatus
	// Events are to be recorded once the status has been written.
	Events []status.Event
	// RequeueAfter is when to reconcile again, if no object changes before then.
	RequeueAfter time.Duration
}

// Decide makes the decision for one observation.
func Decide(o observed.Observation, s view.Settings) Decision {
	v := load(o, s)
	v = v.After(run(v, stepsFor(v)))
	v = v.After(status.ExplainRefusals(v))
	report := status.Report(v)
	return Decision{First: v.Earlier.First, Chains: v.Earlier.Chains, Status: report.Status, Events: report.Events, RequeueAfter: report.RequeueAfter}
}

// namedStep is one step of a decision. Its name is logged with the actions that it asks for.
type namedStep struct {
	name string
	run  func(*view.View) step.Result
}

// run runs steps in order until one says Stop, and returns all that they want. Each step sees the state and the
// findings as the steps before it have left them.
func run(v *view.View, steps []namedStep) (all step.Result) {
	for _, s := range steps {
		r := s.run(v)
		for i := range r.Chains {
			r.Chains[i].Step = cmp.Or(r.Chains[i].Step, s.name)
		}
		if v, all = v.After(r), all.Then(r); r.Stop {
			break
		}
	}
	return all
}
