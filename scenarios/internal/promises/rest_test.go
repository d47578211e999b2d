package promises

import (
	"fmt"
	"math"
	"testing"
)

func TestTheWindowWaitsForWritesThatEndButNotForThoseThatGoOn(t *testing.T) {
	for name, c := range map[string]struct {
		writes   int
		obstacle bool
		rounds   int
	}{
		"nothing is written":     {0, true, 1},
		"work of three stages":   {3, true, 4},
		"writes that never stop": {math.MaxInt, true, maxRounds},
		"there is no obstacle":   {3, false, 1},
	} {
		rounds := 0
		fingerprints := func() (map[string]string, error) {
			return map[string]string{"Secret demo": fmt.Sprint(min(rounds, c.writes))}, nil
		}
		if err := untilUnchanged(fingerprints, func() bool { rounds++; return c.obstacle }); err != nil || rounds != c.rounds {
			t.Errorf("%s: %d rounds and the error %v, want %d rounds", name, rounds, err, c.rounds)
		}
	}
}
