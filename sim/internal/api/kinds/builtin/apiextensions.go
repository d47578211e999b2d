package builtin

import (
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/custom"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

func apiextensionsGroup() rules.Table {
	return rules.Table{
		"customresourcedefinitions.apiextensions.k8s.io": custom.DefinitionRules(),
	}
}
