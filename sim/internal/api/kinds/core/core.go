// Package core has the defaults, validation and table columns of the core API group.
package core

import (
	"slices"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/podspec"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

// Group returns the rules of the core API group.
func Group() rules.Group {
	return rules.Group{
		Kinds: rules.Kinds{
			"configmaps":             configMapRules(),
			"endpoints":              endpointsRules(),
			"events":                 eventRules(),
			"limitranges":            rules.Plain{ShortNames: []string{"limits"}, Upsert: true},
			"namespaces":             namespaceRules(),
			"nodes":                  nodeRules(),
			"persistentvolumeclaims": claimRules(),
			"persistentvolumes":      volumeRules(),
			"pods":                   podRules(),
			"podtemplates":           rules.Plain{Generation: true},
			"replicationcontrollers": rules.Plain{StoredOnly: true, ShortNames: []string{"rc"}, InAll: true, Generation: true},
			"resourcequotas":         quotaRules(),
			"secrets":                secretRules(),
			"serviceaccounts":        rules.Plain{ShortNames: []string{"sa"}, Adjust: func(r *kinds.Resource) { r.Subresources = []string{"token"} }},
			"services":               serviceRules(),
		},
		Types: slices.Concat(podspec.Types(), claimTypes, configTypes, endpointsTypes, eventTypes, limitRangeTypes, namespaceTypes, nodeTypes, podTypes, quotaTypes, serviceTypes, volumeTypes),
	}
}
