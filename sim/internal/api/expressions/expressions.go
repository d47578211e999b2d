// Package expressions compiles the CEL of admission policies and of webhooks' match conditions.
package expressions

import (
	"sync"

	"github.com/google/cel-go/cel"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/apiserver/pkg/cel/library"
	"k8s.io/utils/lru"
)

var (
	env = sync.OnceValues(func() (*cel.Env, error) {
		variables := []cel.EnvOption{cel.Variable("authorizer", library.AuthorizerType), cel.Variable("authorizer.requestResource", library.ResourceCheckType)}
		for _, name := range []string{"object", "oldObject", "namespaceObject", "params", "request", "variables"} {
			variables = append(variables, cel.Variable(name, cel.DynType))
		}
		return environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()).StoredExpressionsEnv().Extend(variables...)
	})
	// programs caches compiled expressions by their source text.
	programs = lru.New(256)
)

// Program is a compiled expression.
type Program struct {
	cel.Program
	// Result is the type of its value, which is dynamic if that comes straight from an object.
	Result *cel.Type
}

// Compile returns the program of an expression.
func Compile(source string) (Program, error) {
	if program, ok := programs.Get(source); ok {
		return program.(Program), nil
	}
	env, err := env()
	if err != nil {
		return Program{}, err
	}
	ast, issues := env.Compile(source)
	if issues.Err() != nil {
		return Program{}, issues.Err()
	}
	program := Program{Result: ast.OutputType()}
	if program.Program, err = env.Program(ast); err == nil {
		programs.Add(source, program)
	}
	return program, err
}
