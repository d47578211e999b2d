package admission

import (
	"context"
	"fmt"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types/ref"
	registration "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/utils/lru"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

var (
	expressionEnv = sync.OnceValues(func() (*cel.Env, error) {
		var variables []cel.EnvOption
		for _, name := range []string{"object", "oldObject", "namespaceObject", "request", "variables"} {
			variables = append(variables, cel.Variable(name, cel.DynType))
		}
		return environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()).StoredExpressionsEnv().Extend(variables...)
	})
	// programs caches compiled CEL expressions by their source text.
	programs = lru.New(256)
)

// scope holds the variables, such as object and oldObject, that CEL expressions can use for one admission request.
type scope map[string]any

func (c *Chain) newScope(req *Request) (scope, error) {
	s := scope{"object": nil, "oldObject": nil, "namespaceObject": nil, "variables": map[string]any{}}
	values := map[string]any{"request": describe(req, req.Resource.Version)}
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

func compile(source string) (cel.Program, error) {
	if program, ok := programs.Get(source); ok {
		return program.(cel.Program), nil
	}
	env, err := expressionEnv()
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(source)
	if issues.Err() != nil {
		return nil, issues.Err()
	}
	program, err := env.Program(ast)
	if err == nil {
		programs.Add(source, program)
	}
	return program, err
}

func (s scope) evaluate(ctx context.Context, source string) (ref.Val, error) {
	program, err := compile(source)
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
