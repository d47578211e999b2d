package trial

import "slices"

// Shrink returns a shorter version of the scenario. It drops whole phases, and then single operations, faults and
// pauses, keeping each removal if fails reports that the rest still fails. To stop it early, make fails return false
// from then on.
func (t Trial) Shrink(fails func(Trial) bool) Trial {
	for shorter := true; shorter; {
		shorter = false
		// Try dropping the last phases first, since nothing that comes after the failure matters.
		for e := len(t.phases) - 1; e > 0; e-- {
			if less := t.with(e, nil); fails(less) {
				t, shorter = less, true
			}
		}
		for e := len(t.phases) - 1; e >= 0; e-- {
			for i := len(t.phases[e]) - 1; i >= 0; i-- {
				if m := t.phases[e][i]; m.role == required || len(m.steps) == 0 {
					continue
				}
				if less := t.with(e, slices.Delete(slices.Clone(t.phases[e]), i, i+1)); fails(less) {
					t, shorter = less, true
				}
			}
		}
	}
	return t
}

// with returns a copy of the trial in which phase e has the given actions. If those are nil, the phase is removed.
func (t Trial) with(e int, actions phase) Trial {
	t.phases = slices.Clone(t.phases)
	if t.phases[e] = actions; actions == nil {
		t.phases = slices.Delete(t.phases, e, e+1)
	}
	return t
}
