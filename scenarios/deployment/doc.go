// Package deployment tests the operator as it is deployed, on the simulator: its Helm chart, its security restrictions,
// its metrics, and its resource use with many clusters.
package deployment
