package trial

import (
	"crypto/sha256"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"time"
)

const (
	// attempts limits the search for a cluster and an order that meet an objective. The first half of the attempts use only
	// the objective's first row.
	attempts = 4000
	// digested is how many trials a digest covers. It is more than a round.
	digested = 400
)

// Plan is the trials of one seed and one mix. It is not safe for concurrent use.
type Plan struct {
	seed        int64
	mix         Mix
	stepTimeout time.Duration
	// operations and faults are the rows that the mix allows.
	operations, faults []row
	// objectives are those of the round that was last asked for.
	round      int
	objectives []objective
}

// NewPlan returns the plan for a seed and a mix, which must have passed [Mix.Check]. stepTimeout limits how long a step
// waits for the cluster.
func NewPlan(seed int64, mix Mix, stepTimeout time.Duration) *Plan {
	p := &Plan{
		seed: seed, mix: mix, stepTimeout: stepTimeout,
		operations: filter(operations(), func(r row) bool { return allows(mix.Operations, r.name) }),
		faults:     filter(faults(), func(r row) bool { return allows(mix.Faults, r.name) }),
	}
	p.setRound(0)
	return p
}

// setRound plans the given round. Its random stream is numbered down from the top, so that it is never the stream of a trial.
func (p *Plan) setRound(round int) {
	p.round, p.objectives = round, p.planRound(rand.New(rand.NewPCG(uint64(p.seed), math.MaxUint64-uint64(round))))
}

// Trial composes the trial with the given index. The result depends only on the seed, the mix and the index, and costs the
// same for any index.
func (p *Plan) Trial(index int) Trial {
	if round := index / len(p.objectives); round != p.round {
		p.setRound(round)
	}
	a := p.objectives[index%len(p.objectives)]
	chance := rand.New(rand.NewPCG(uint64(p.seed), uint64(index)))
	for attempt := 1; ; attempt++ {
		op := a.rows[0]
		if a.knownRace || attempt > attempts/2 {
			op = a.rows[chance.IntN(len(a.rows))]
		}
		c := composer{model: &model{Rand: chance}}
		if c.compose(p, a, op) || attempt == attempts {
			return Trial{Seed: p.seed, Index: index, phases: c.phases}
		}
	}
}

// Digest returns a hash of the first trials of a seed and a mix. It tells whether two versions of the program compose the
// same trials.
func Digest(seed int64, mix Mix) string {
	p, sum := NewPlan(seed, mix, time.Minute), sha256.New()
	for index := range digested {
		sum.Write(p.Trial(index).Script().Feature())
	}
	return hex.EncodeToString(sum.Sum(nil)[:8])
}
