// Package core has the defaults, validation and table columns of the core API group.
package core

import "github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"

// Group returns the rules of the core API group.
func Group() rules.Table {
	return rules.Table{
		"configmaps":             configMapRules(),
		"endpoints":              rules.StoredOnly("ep"),
		"events":                 eventRules(),
		"limitranges":            rules.StoredOnly("limits"),
		"namespaces":             namespaceRules(),
		"nodes":                  nodeRules(),
		"persistentvolumeclaims": claimRules(),
		"persistentvolumes":      volumeRules(),
		"pods":                   podRules(),
		"podtemplates":           rules.Plain{},
		"replicationcontrollers": rules.StoredWorkload("rc"),
		"resourcequotas":         quotaRules(),
		"secrets":                secretRules(),
		"serviceaccounts":        rules.Plain{ShortNames: []string{"sa"}},
		"services":               serviceRules(),
	}
}
