package trial

import "slices"

// Shrink drops episodes, and then single moves, for as long as what is left still fails. To end it early, have fails
// say no to the rest.
func (t Trial) Shrink(fails func(Trial) bool) Trial {
	for shorter := true; shorter; {
		shorter = false
		// From the end, where nothing after the failure matters.
		for e := len(t.episodes) - 1; e > 0; e-- {
			if less := t.with(e, nil); fails(less) {
				t, shorter = less, true
			}
		}
		for e := len(t.episodes) - 1; e >= 0; e-- {
			for i := len(t.episodes[e]) - 1; i >= 0; i-- {
				if m := t.episodes[e][i]; m.role == frame || len(m.steps) == 0 {
					continue
				}
				if less := t.with(e, slices.Delete(slices.Clone(t.episodes[e]), i, i+1)); fails(less) {
					t, shorter = less, true
				}
			}
		}
	}
	return t
}

// with is a copy in which one episode has other moves, or with none is gone.
func (t Trial) with(e int, moves episode) Trial {
	t.episodes = slices.Clone(t.episodes)
	if t.episodes[e] = moves; moves == nil {
		t.episodes = slices.Delete(t.episodes, e, e+1)
	}
	return t
}
