package builtin

import "github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"

func schedulingGroup() rules.Table {
	return rules.Table{
		"priorityclasses.scheduling.k8s.io": rules.Plain{ShortNames: []string{"pc"}},
	}
}
