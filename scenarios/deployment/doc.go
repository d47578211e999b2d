// Package deployment tests the operator as it is deployed, on the simulator: its chart, its confinement, its metrics,
// and what many clusters cost it.
package deployment
