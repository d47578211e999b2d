package history

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
)

// Period is a stretch of time. An end that is zero has not come.
type Period struct{ from, to time.Time }

// Between returns the period that includes from and ends just before to.
func Between(from, to time.Time) Period { return Period{from, to} }

func (p Period) Has(t time.Time) bool { return !t.Before(p.from) && (p.to.IsZero() || t.Before(p.to)) }

// periods gives the periods from each time that a cluster was found whole to the next. The last is the present one.
func periods(c recorder.Cluster) []Period {
	periods := []Period{{}}
	for _, at := range c.Settled {
		periods[len(periods)-1].to = at
		periods = append(periods, Period{from: at})
	}
	return periods
}

func CurrentPeriod(c recorder.Cluster) Period { return periods(c)[len(c.Settled)] }

// Faulted names the members that have had a fault in a period, with one of some effects or with any.
func Faulted(c recorder.Cluster, p Period, effects ...recorder.Effect) []string {
	var pods []string
	for _, f := range c.Faults {
		if p.Has(f.At) && (len(effects) == 0 || slices.Contains(effects, f.Effect)) && !slices.Contains(pods, f.Pod) {
			pods = append(pods, f.Pod)
		}
	}
	return pods
}

// OnLostNodes names the members whose node has been lost since the cluster last settled.
func OnLostNodes(c recorder.Cluster) []string { return Faulted(c, CurrentPeriod(c), recorder.Stranded) }

// MajorityLost says whether the faults since the cluster last settled may have taken the data of too many voters for a
// majority to be left.
func MajorityLost(h recorder.History, c recorder.Cluster) bool {
	lost := len(Faulted(c, CurrentPeriod(c), recorder.Destroyed, recorder.RolledBack, recorder.Stranded))
	return lost > 0 && 2*lost >= fewestVoters(h, c)
}

// fewestVoters is the fewest that the spec has allowed for since the cluster last settled. It does not go by etcd, so
// that an operator that removes too many members does not excuse itself.
func fewestVoters(h recorder.History, c recorder.Cluster) int {
	var specs []v1alpha1.EtcdClusterSpec
	since := CurrentPeriod(c).from
	for change, cluster := range recorder.States[*v1alpha1.EtcdCluster](h.Changes.Of(c)) {
		if *cluster.Spec.Size > 0 && !change.At.Before(c.Began) {
			if change.At.Before(since) {
				specs = nil
			}
			specs = append(specs, cluster.Spec)
		}
	}
	if len(specs) == 0 {
		return 0
	}
	fewest, moving, first := *specs[0].Size, false, specs[0]
	for _, spec := range specs {
		fewest, first.Size = min(fewest, *spec.Size), spec.Size
		// A move takes one member out at a time, and so does any rollout of data that goes with its pod.
		replaces := spec.Storage == nil || spec.Storage.ChangePolicy == v1alpha1.ChangeReplace && !equality.Semantic.DeepEqual(spec.Storage, first.Storage)
		moving = moving || replaces && !equality.Semantic.DeepEqual(spec, first)
	}
	if moving {
		fewest--
	}
	return int(fewest)
}

// Waiver is a rollback of one member while another had a fault too. The member votes as if it had what it has lost, and
// nothing can notice, so durability is waived for the writes from the time of its copy until the cluster has settled.
type Waiver struct {
	Period
	RolledBackAt time.Time
}

func Waivers(c recorder.Cluster) []Waiver {
	var all []Waiver
	for _, p := range periods(c) {
		for _, f := range c.Faults {
			if f.Effect == recorder.RolledBack && p.Has(f.At) && len(Faulted(c, p)) > 1 {
				all = append(all, Waiver{Between(f.CopiedAt, p.to), f.At})
			}
		}
	}
	return all
}

// MayDiffer says whether durability has ever been waived, after which the members' stores need not be alike.
func MayDiffer(c recorder.Cluster) bool { return len(Waivers(c)) > 0 }

// DurabilityWaived says whether a member was rolled back, and another had a fault too, since the cluster last settled.
func DurabilityWaived(c recorder.Cluster) bool {
	return slices.ContainsFunc(Waivers(c), func(w Waiver) bool { return w.to.IsZero() })
}
