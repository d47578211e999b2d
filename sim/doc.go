// Package sim runs a Kubernetes cluster with storage inside a Go process, for
// testing controllers. It needs no container runtime, no root and no download.
//
// Where envtest has only an API server, a [Cluster] also schedules pods, binds
// and expands claims, runs every kind of workload, collects garbage and empties
// deleted namespaces. Clients reach it over real HTTPS, so an unmodified manager
// and stock kubectl and helm work:
//
//	cluster := sim.StartTest(t, sim.Options{CRDPaths: []string{"config/crd"}})
//	manager, err := ctrl.NewManager(cluster.Config(), ctrl.Options{})
//
// # Containers
//
// A container is a child process, and a volume is a folder. An [Image] names
// either an executable of the host, or a [Program] of the running binary, which
// must then call [Main] first. List the images in [Options.Images], or set
// [Options.IdleImages] if pods only need to become ready.
//
// # Faults
//
// [Cluster.APIUser] injects faults into one user's requests, and journals its
// writes. [Cluster.PrependReactor] fails, changes or blocks API requests, with the
// reactors of client-go's fake clientset. Other methods of [Cluster] kill
// containers, stop nodes, cut links and fill volumes.
//
// # Limits
//
// A call whose behaviour is not simulated is refused with "not simulated" and
// its name. The repository's docs/fidelity.md lists those, and each known
// difference from a real cluster.
package sim
