// Package csidriver is a small CSI driver for tests on kind, whose volumes are file systems in memory. It has the name
// and the StorageClass parameters of the simulator's driver, so one StorageClass means the same in both.
//
// The driver only answers CSI calls. Claims and volumes are written by the upstream provisioner and resizer libraries,
// which run beside its controller service, and by the kubelet.
package csidriver
