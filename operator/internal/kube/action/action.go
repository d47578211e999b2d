// Package action holds what a decision can ask for, as plain values, and carries out those that go to Kubernetes.
package action

import (
	"context"
	"fmt"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Action is one write, to Kubernetes or to etcd. Its String method returns text that fits after "could not" in an error
// message.
type Action interface{ fmt.Stringer }

// Chain is a sequence of actions that are carried out in order, until one fails.
type Chain struct {
	Actions []Action
	// Reason and Message, if set, make an event once the whole chain has succeeded.
	Reason, Message string
	Warning         bool
	// Step names the step of a decision that asked for the chain, for the log.
	Step string
}

// Run carries out the chain, and returns the action that failed, if one did.
func (c Chain) Run(ctx context.Context, do func(context.Context, Action) error) (Action, error) {
	for _, a := range c.Actions {
		if err := do(ctx, a); err != nil {
			return a, err
		}
		log.FromContext(ctx).Info("Done", "action", a.String(), "step", c.Step)
	}
	return nil, nil
}

// Writes returns the function that [Chain.Run] needs for chains whose actions all go to Kubernetes.
func Writes(c client.Writer) func(context.Context, Action) error {
	return func(ctx context.Context, a Action) error { return a.(Write).Do(ctx, c) }
}

// Write is an action on a Kubernetes object.
type Write interface {
	Action
	Do(ctx context.Context, c client.Writer) error
}

// Create makes an object.
type Create struct{ Object client.Object }

// Update replaces an object, unless it has changed since it was read.
type Update struct{ Object client.Object }

// Patch sends the difference between two states of an object.
type Patch struct {
	From, To client.Object
	// AnyVersion lets the patch through even if the object has changed since it was read.
	AnyVersion bool
}

// Delete deletes the very object that was read, and never a later one of the same name.
type Delete struct {
	Object client.Object
	// AnyVersion lets the deletion through even if the object has changed since it was read.
	AnyVersion bool
	// Orphan keeps the object's dependents.
	Orphan bool
	// Force removes a pod without waiting for its node.
	Force bool
}

// Do creates the object.
func (a Create) Do(ctx context.Context, c client.Writer) error { return c.Create(ctx, clone(a.Object)) }

// Do updates the object.
func (a Update) Do(ctx context.Context, c client.Writer) error { return c.Update(ctx, clone(a.Object)) }

// Do patches the object.
func (a Patch) Do(ctx context.Context, c client.Writer) error {
	if a.AnyVersion {
		return c.Patch(ctx, clone(a.To), client.MergeFrom(a.From))
	}
	return c.Patch(ctx, clone(a.To), client.MergeFromWithOptions(a.From, client.MergeFromWithOptimisticLock{}))
}

// Do deletes the object. One that has gone already is no error.
func (a Delete) Do(ctx context.Context, c client.Writer) error {
	options := client.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: new(a.Object.GetUID())},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	}
	if !a.AnyVersion {
		options.Preconditions.ResourceVersion = new(a.Object.GetResourceVersion())
	}
	if a.Orphan {
		options.PropagationPolicy = new(metav1.DeletePropagationOrphan)
	}
	if a.Force {
		options.GracePeriodSeconds = new(int64(0))
	}
	return client.IgnoreNotFound(c.Delete(ctx, clone(a.Object), &options))
}

func (a Create) String() string { return "create " + describe(a.Object) }
func (a Update) String() string { return "update " + describe(a.Object) }
func (a Patch) String() string  { return "patch " + describe(a.To) }
func (a Delete) String() string { return "delete " + describe(a.Object) }

// Outdated says whether a write failed only because the object changed after it was read.
func Outdated(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
}

// Refused reports whether err is a rejection by the API server that a retry would not change.
func Refused(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err)
}

func describe(o client.Object) string { return reflect.TypeOf(o).Elem().Name() + " " + o.GetName() }

// clone copies an object before a write, so that the server's response does not change the observation that it came
// from.
func clone(o client.Object) client.Object { return o.DeepCopyObject().(client.Object) }
