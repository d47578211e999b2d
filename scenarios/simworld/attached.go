package simworld

import (
	"context"

	"github.com/holdfast-etcd/holdfast/scenarios/world"
	"github.com/holdfast-etcd/holdfast/sim"
)

// Attach returns the world of a simulator that somebody else has started, with [Images] at its usual speed, and in
// which the operator runs as a Deployment. That owner closes the simulator, and writes its kubeconfig.
func Attach(cluster *sim.Cluster) world.World {
	return attached{&World{cluster: cluster, speed: usualSpeed}}
}

// AttachedLacks returns the reason why a world from [Attach] does not offer a capability, or "" if it does.
func AttachedLacks(need world.Need) string {
	switch need {
	case world.Staging, world.OperatorControl, world.Network, world.LocalVolumes, world.NodePower, world.FailingWrites:
		return "the simulator's owner has set it up, and controls the operator"
	}
	return Provider{}.Lacks(need)
}

// attached replaces the methods of a World that need the operator in this process, but for those of the needs that it lacks.
type attached struct{ *World }

func (attached) Lacks(need world.Need) string       { return AttachedLacks(need) }
func (attached) Activity() (world.Activity, bool)   { return world.Activity{}, false }
func (attached) OperatorLog(context.Context) []byte { return nil }
func (attached) Close() error                       { return nil }
