package builtin

import "github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"

func networkingGroup() rules.Table {
	return rules.Table{
		"ingresses.networking.k8s.io":       rules.StoredOnly("ing"),
		"networkpolicies.networking.k8s.io": rules.StoredOnly("netpol"),
	}
}
