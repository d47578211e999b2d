package state

import (
	"fmt"
	"slices"
	"strings"
)

// Snapshot is what a cluster holds at one moment, and what has been deleted on the way there.
type Snapshot struct {
	objects map[Key]group
	// files has what is compared of each claim's volume.
	files map[Key]*node
	// terminating has the finalizers of each object whose deletion has begun.
	terminating map[Key][]string
	// deletions counts those of claims, volumes and Secrets by anybody, and those of other lasting objects by the operator.
	deletions map[Key]int
}

// group is the objects that have one key, and what they have in common.
type group struct {
	count int
	tree  *node
}

// Has reports whether an object exists.
func (s Snapshot) Has(key Key) bool { return s.objects[key].count > 0 }

// Terminating returns a difference for each object whose deletion has begun.
func (s Snapshot) Terminating() (all []Difference) {
	for key := range s.terminating {
		all = append(all, s.endlessDeletion(key))
	}
	return Sort(all)
}

func (s Snapshot) endlessDeletion(key Key) Difference {
	return About(EndlessDeletion, key, "Its finalizers are: "+strings.Join(s.terminating[key], ", "))
}

// Reference is what the clean runs of a scenario hold at the same point. It has at least one snapshot.
type Reference []Snapshot

// bounds returns the least and the most of something in the clean runs.
func (r Reference) bounds(count func(Snapshot) int) (least, most int) {
	least, most = count(r[0]), count(r[0])
	for _, s := range r[1:] {
		least, most = min(least, count(s)), max(most, count(s))
	}
	return least, most
}

// common merges one node of every clean run.
func (r Reference) common(of func(Snapshot) *node) *node {
	merged := of(r[0])
	for _, s := range r[1:] {
		merged = merge(merged, of(s))
	}
	return merged
}

// Compare returns the ways in which a snapshot differs from every clean run, with the gravest first.
func (r Reference) Compare(s Snapshot) []Difference {
	all := slices.Concat(r.compareDeletions(s), r.compareFiles(s))
	// An object that not every clean run has may have a random name, so those of its kind are only counted.
	stable, irregular := map[Key]bool{}, map[Key]bool{}
	for _, clean := range r {
		for key := range clean.objects {
			if stable[key] = !slices.ContainsFunc(r, func(other Snapshot) bool { return !other.Has(key) }); !stable[key] {
				irregular[key.anyName()] = true
			}
		}
	}
	for key := range s.objects {
		if _, stuck := s.terminating[key]; stuck && !slices.ContainsFunc(r, func(clean Snapshot) bool { _, ok := clean.terminating[key]; return ok }) {
			all = append(all, s.endlessDeletion(key))
			delete(stable, key)
		} else if !stable[key] && !irregular[key.anyName()] {
			all = append(all, About(LeftOver, key, "No clean run has it."))
		}
	}
	for key := range stable {
		if stable[key] {
			all = append(all, r.compareObject(s, key)...)
		}
	}
	for kind := range irregular {
		all = append(all, r.compareCounts(s, kind, func(s Snapshot) (count int) {
			for key, g := range s.objects {
				if key.anyName() == kind {
					count += g.count
				}
			}
			return count
		})...)
	}
	return Sort(all)
}

func (r Reference) compareObject(s Snapshot, key Key) []Difference {
	if !s.Has(key) {
		return []Difference{About(Missing, key, "Every clean run has it.")}
	}
	if wrong := r.compareCounts(s, key, func(s Snapshot) int { return s.objects[key].count }); wrong != nil {
		return wrong
	}
	if fields := diff("", r.common(func(s Snapshot) *node { return s.objects[key].tree }), s.objects[key].tree); len(fields) > 0 {
		return []Difference{About(Different, key, "", fields...)}
	}
	return nil
}

func (r Reference) compareCounts(s Snapshot, key Key, count func(Snapshot) int) []Difference {
	switch least, most := r.bounds(count); {
	case count(s) < least:
		return []Difference{About(Missing, key, fmt.Sprintf("There are %d, and every clean run has at least %d.", count(s), least))}
	case count(s) > most:
		return []Difference{About(LeftOver, key, fmt.Sprintf("There are %d, and no clean run has more than %d.", count(s), most))}
	}
	return nil
}

// compareDeletions reports an object that was deleted more often than in any clean run. Since its name may be random,
// its whole kind must have been too.
func (r Reference) compareDeletions(s Snapshot) (all []Difference) {
	for key, count := range s.deletions {
		ofKind := func(s Snapshot) (total int) {
			for other, count := range s.deletions {
				if other.anyName() == key.anyName() {
					total += count
				}
			}
			return total
		}
		_, most := r.bounds(func(s Snapshot) int { return s.deletions[key] })
		known := !slices.ContainsFunc(r, func(clean Snapshot) bool { return !clean.Has(key) })
		if _, mostOfKind := r.bounds(ofKind); count > most && (known || ofKind(s) > mostOfKind) {
			all = append(all, About(Deleted, key, fmt.Sprintf("Deletions of it: %d here, and at most %d in a clean run.", count, most)))
		}
	}
	return all
}

// compareFiles reports what a volume has in every clean run and lacks here. More data than in the clean runs is no harm.
func (r Reference) compareFiles(s Snapshot) (all []Difference) {
	for key, files := range s.files {
		lost := diff("", r.common(func(s Snapshot) *node { return s.files[key] }), files)
		if lost = slices.DeleteFunc(lost, func(f Field) bool { return f.From == "" }); len(lost) > 0 {
			all = append(all, About(DataGone, key, "", lost...))
		}
	}
	return all
}
