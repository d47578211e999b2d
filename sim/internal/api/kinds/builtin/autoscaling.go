package builtin

import "github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"

func autoscalingGroup() rules.Table {
	return rules.Table{
		"horizontalpodautoscalers.autoscaling": rules.StoredWorkload("hpa"),
	}
}
