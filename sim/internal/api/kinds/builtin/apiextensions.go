package builtin

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/custom"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

func apiextensionsGroup() rules.Group {
	return rules.Group{
		Kinds: rules.Kinds{"customresourcedefinitions.apiextensions.k8s.io": custom.DefinitionRules()},
		Types: []check.Entry{check.Type[apiextensionsv1.CustomResourceDefinition]{Default: apiextensionsv1.SetObjectDefaults_CustomResourceDefinition}},
	}
}
