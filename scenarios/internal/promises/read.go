package promises

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/history"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/invariant"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/traffic"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// readViews asks each running member whether it serves, and the API what a cluster that has gone has left.
func readViews(s *scene.Scene, c *scene.Cluster) *recorder.Reading {
	r := &recorder.Reading{Members: map[string]recorder.Member{}}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for _, pod := range c.Record.Pods() {
		asking.Go(func() {
			if !recorder.Running(pod) || pod.DeletionTimestamp != nil {
				return
			}
			v, err := c.View(pod.Name)
			awaitsPlan := err != nil && awaitsPlan(s, pod)
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				r.Members[pod.Name] = recorder.Member{View: v}
			} else if awaitsPlan {
				r.AwaitingPlan = append(r.AwaitingPlan, pod.Name)
			}
		})
	}
	asking.Wait()
	if _, deleted := c.Record.Latest(); deleted {
		left, err := c.Fingerprints()
		if r.Objects = slices.Sorted(maps.Keys(left)); err != nil {
			r.Objects = append(r.Objects, fmt.Sprintf("objects that could not be listed (%v)", err))
		}
	}
	return r
}

// readKeys adds the keys to a cluster's reading: those of each member that serves or, if none does, those on its volumes. It
// waits only for the members of a cluster that has settled. last also takes hashes, and needs clients that have stopped.
func readKeys(s *scene.Scene, c *scene.Cluster, settled, last bool) invariant.Verdict {
	if !settled {
		c.Reading = readViews(s, c)
	}
	r := c.Reading
	if count, _ := c.Ledger.Count(); len(r.Members) == 0 && count > 0 {
		readVolumes(s, c)
	}
	readAll := func() (err error) {
		for pod, member := range r.Members {
			if last {
				member.Store, err = c.Members.Store(s.Ctx, pod)
			} else {
				member.Store = &traffic.Store{}
				member.Store.Values, err = c.Members.Values(s.Ctx, pod, false)
			}
			if err != nil {
				return err
			}
			r.Members[pod] = member
		}
		if _, cluster := c.Recorded(); history.MayDiffer(cluster) {
			return nil
		}
		if last && c.Workload != nil && len(r.Members) > 0 {
			err = c.Workload.ReadBack(s.Ctx, slices.Min(slices.Collect(maps.Keys(r.Members))))
		}
		return errors.Join(err, scene.Expect(len(invariant.CompareStores(*r).Undecided) == 0, "they are at different entries"))
	}
	if !settled {
		return undecided(readAll())
	}
	return undecided(s.Eventually("to read every member that serves", readAll))
}

func readVolumes(s *scene.Scene, c *scene.Cluster) {
	held, err := keysOnVolumes(s, c)
	if cluster, _ := c.Record.Latest(); cluster.Spec.Storage != nil && cluster.Spec.Storage.Volume != nil && cluster.Spec.Storage.Volume.HostPath == nil {
		err = errors.New("storage.volume is no directory of a node")
	}
	if err != nil {
		c.Reading.Unreadable = err.Error()
	}
	c.Reading.OnVolumes = traffic.Keys{}
	for _, keys := range held {
		maps.Copy(c.Reading.OnVolumes, keys)
	}
}

func keysOnVolumes(s *scene.Scene, c *scene.Cluster) (map[string]traffic.Keys, error) {
	held := map[string]traffic.Keys{}
	if why := s.World.Lacks(world.NodeAccess); why != "" {
		return held, errors.New(why)
	}
	volumes, err := s.OpenVolumes()
	for _, v := range volumes {
		if v.Namespace == "" || v.Namespace == c.Key.Namespace {
			found, readErr := recorder.KeysOn(s.Ctx, v.Disk, c.Key.Name)
			for pod, keys := range found {
				held[pod] = held[pod].With(keys)
			}
			err = errors.Join(err, readErr)
		}
	}
	return held, err
}

// NoteBeforeRecovery takes a member's keys from its files where it can, since its log may hold more than it has applied.
func NoteBeforeRecovery(s *scene.Scene, c *scene.Cluster) {
	r := recorder.Recovery{At: time.Now()}
	r.Held, _ = keysOnVolumes(s, c) // A member that cannot be read is left out, and the check says so if it is chosen.
	for _, pod := range c.Record.Pods() {
		if r.Held[pod.Name] != nil || !recorder.Running(pod) {
			continue
		}
		if values, err := c.Members.Values(s.Ctx, pod.Name, true); err == nil {
			r.Held[pod.Name] = traffic.Keys{}
			for key := range values {
				r.Held[pod.Name][key] = true
			}
		}
	}
	c.Record.Note(func(cluster *recorder.Cluster) { cluster.Recoveries = append(cluster.Recoveries, r) })
}
