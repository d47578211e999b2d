package admission

import (
	"context"
	"fmt"

	"github.com/google/cel-go/common/types/ref"
	registration "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/cel/library"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/expressions"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/rbac"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// scope holds the variables, such as object and oldObject, that CEL expressions can use for one admission request.
type scope map[string]any

func (c *Chain) newScope(req *Request) (scope, error) {
	s := scope{"object": nil, "oldObject": nil, "namespaceObject": nil, "params": nil, "variables": map[string]any{}}
	rights := rbac.Authorizer{Store: c.store}
	decide := authorizer.AuthorizerFunc(func(_ context.Context, a authorizer.Attributes) (authorizer.Decision, string, error) {
		if rights.Check(a.GetUser(), rbac.Access{
			Verb: a.GetVerb(), Resource: schema.GroupResource{Group: a.GetAPIGroup(), Resource: a.GetResource()},
			Subresource: a.GetSubresource(), Namespace: a.GetNamespace(), Name: a.GetName(), Path: a.GetPath(),
		}) != nil {
			return authorizer.DecisionNoOpinion, "", nil
		}
		return authorizer.DecisionAllow, "", nil
	})
	s["authorizer"] = library.NewAuthorizerVal(req.User, decide)
	s["authorizer.requestResource"] = library.NewResourceAuthorizerVal(req.User, decide, requestedResource{req})
	values := map[string]any{"request": describe(req, req.Resource.GroupVersion())}
	for name, obj := range map[string]store.Object{"object": req.Object, "oldObject": req.Old} {
		if obj != nil {
			values[name] = obj
		}
	}
	if namespace, ok := c.namespace(req.Namespace); ok {
		values["namespaceObject"] = namespace
	}
	for name, value := range values {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(value)
		if err != nil {
			return nil, err
		}
		s[name] = content
	}
	return s, nil
}

func (s scope) evaluate(ctx context.Context, source string) (ref.Val, error) {
	program, err := expressions.Compile(source)
	var value ref.Val
	if err == nil {
		value, _, err = program.ContextEval(ctx, map[string]any(s))
	}
	if err != nil {
		return nil, fmt.Errorf("expression '%s' resulted in error: %w", source, err)
	}
	return value, nil
}

// holds reports whether every match condition is true. If one is false, an error in another is ignored.
func (s scope) holds(ctx context.Context, conditions []registration.MatchCondition) (bool, error) {
	var failure error
	for _, condition := range conditions {
		value, err := s.evaluate(ctx, condition.Expression)
		if err != nil {
			failure = err
		} else if value.Value() != true {
			return false, nil
		}
	}
	return failure == nil, failure
}

// requestedResource is a request as the CEL authorizer library takes it.
type requestedResource struct{ *Request }

func (r requestedResource) GetName() string      { return r.Name }
func (r requestedResource) GetNamespace() string { return r.Namespace }
func (r requestedResource) GetResource() schema.GroupVersionResource {
	return r.Resource.GroupVersionResource
}
func (r requestedResource) GetSubresource() string { return r.Subresource }
