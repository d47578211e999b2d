package faults

import (
	"fmt"
	"slices"
	"time"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

func apiSteps() []step.Step {
	const staging = world.Staging
	plain := func(sentence string, do func(*scene.Scene) error) step.Step {
		return step.New(sentence, sentence, do, staging)
	}
	trouble := func(sentence string, t world.Trouble) step.Step {
		return plain(sentence, func(s *scene.Scene) error { return addUnnamedFault(s, s.World.Trouble(t)) })
	}
	return step.Topic("Faults of the operator and the API", false,
		plain(`the operator crashes`, func(s *scene.Scene) error {
			s.World.CrashOperator()
			return nil
		}),
		step.New(`the operator will crash (before|after) its write `+step.Name+` number ([1-9]\d*)`, `the operator will crash after its write "etcd MemberAdd" number 1`, func(s *scene.Scene, when, write string, number int) error {
			s.World.CrashAt(world.CrashPoint{Write: write, Number: number, After: when == "after"})
			return nil
		}, staging),
		step.New(`the operator has had (\d+) crash(?:es)?`, `the operator has had 2 crashes`, hadCrashes, staging),
		plain(`a second operator works without the Lease`, func(s *scene.Scene) error { return addUnnamedFault(s, s.World.AddOperator()) }),
		trouble(`the operator is cut off from the members`, world.CutFromPods),
		trouble(`some of the operator's requests fail`, world.Errors),
		trouble(`some of the operator's writes meet a conflict`, world.Conflicts),
		trouble(`some of the operator's writes succeed but report a time-out`, world.LostAnswers),
		trouble(`the operator's cache falls behind`, world.StaleCache),
		step.New(`the operator's watches (are dropped|expire)`, `the operator's watches expire`, func(s *scene.Scene, how string) error {
			s.World.DropWatches(how == "expire")
			return nil
		}, staging),
		plain(`the operator's earlier deletions arrive again`, func(s *scene.Scene) error { return s.World.RepeatDeletions(s.Ctx) }),
		step.New(`changes to ConfigMaps reach the pods (\d{1,6}) ms late`, `changes to ConfigMaps reach the pods 2000 ms late`, func(s *scene.Scene, ms int) error {
			undo, err := s.World.DelayConfigMaps(s.Ctx, s.Namespace(), time.Duration(ms)*time.Millisecond)
			if err != nil {
				return err
			}
			return addUnnamedFault(s, undo)
		}, staging),
	)
}

func hadCrashes(s *scene.Scene, count int) error {
	return s.Eventually(fmt.Sprint(count, " crashes"), func() error {
		crashes := len(slices.DeleteFunc(s.World.Journal(), func(e world.Entry) bool { return !e.Crash }))
		return scene.Expect(crashes >= count, "%d", crashes)
	})
}
