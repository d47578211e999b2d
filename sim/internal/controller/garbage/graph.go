package garbage

import (
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// node is a vertex of the ownership graph: an API object and the resource that it belongs to.
type node struct {
	resource schema.GroupResource
	store.Object
}

// graph indexes every object by UID, and by the owners that it names.
type graph struct {
	mu    sync.Mutex
	nodes map[types.UID]node
	// dependents lists the dependents of each owner, whether or not that owner exists.
	dependents map[types.UID]sets.Set[types.UID]
	// removedOwners holds the UIDs of deleted owners that still have dependents. They are remembered because an owner's
	// CRD may have been deleted too.
	removedOwners sets.Set[types.UID]
}

// apply records a change, and returns the objects that the collector must sync because of it.
func (g *graph) apply(change store.Change) []types.UID {
	g.mu.Lock()
	defer g.mu.Unlock()
	uid := change.Object().GetUID()
	var affected []types.UID
	if change.Old != nil {
		delete(g.nodes, uid)
		for _, owner := range change.Old.GetOwnerReferences() {
			if g.dependents[owner.UID].Delete(uid).Len() == 0 {
				delete(g.dependents, owner.UID)
				if change.New == nil {
					g.removedOwners.Delete(owner.UID)
				}
			}
			if n, ok := g.nodes[owner.UID]; ok && n.GetDeletionTimestamp() != nil {
				affected = append(affected, owner.UID)
			}
		}
	}
	if change.New == nil {
		if len(g.dependents[uid]) > 0 {
			g.removedOwners.Insert(uid)
		}
		return append(affected, g.dependents[uid].UnsortedList()...)
	}
	g.nodes[uid] = node{change.Resource, change.New}
	owners := change.New.GetOwnerReferences()
	for _, owner := range owners {
		if g.dependents[owner.UID] == nil {
			g.dependents[owner.UID] = sets.New[types.UID]()
		}
		g.dependents[owner.UID].Insert(uid)
	}
	if len(owners) > 0 || change.New.GetDeletionTimestamp() != nil {
		affected = append(affected, uid)
	}
	return affected
}

func (g *graph) get(uid types.UID) (node, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	n, ok := g.nodes[uid]
	return n, ok
}

func (g *graph) dependentsOf(uid types.UID) []node {
	g.mu.Lock()
	defer g.mu.Unlock()
	var dependents []node
	for dependent := range g.dependents[uid] {
		dependents = append(dependents, g.nodes[dependent])
	}
	return dependents
}

func (g *graph) wasRemoved(uid types.UID) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.removedOwners.Has(uid)
}

func newGraph() *graph {
	return &graph{nodes: map[types.UID]node{}, dependents: map[types.UID]sets.Set[types.UID]{}, removedOwners: sets.New[types.UID]()}
}
