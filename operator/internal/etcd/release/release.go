// Package release says which releases of etcd the operator runs, and which of them an upgrade must pass through.
package release

import "k8s.io/apimachinery/pkg/util/version"

// Oldest is the oldest release for a new cluster, and the CRD repeats it. In earlier ones a learner counts as ready, so
// the client Service leads to a member that refuses clients.
var Oldest = version.MustParseGeneric("3.5.19")

// LeastForUpgrade returns the oldest release of a minor version from which etcd's upgrade guides allow the step to the
// next. For 3.5, that release repairs the member list in the database, which 3.6 relies on and earlier releases let go
// stale.
func LeastForUpgrade(minor uint) *version.Version {
	patches := map[uint]uint{5: 32, 6: 11}
	return version.MajorMinor(3, minor).WithPatch(patches[minor])
}
