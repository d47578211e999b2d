package step

import (
	"reflect"
	"testing"
)

func TestOfEachFindingTheFirstOfferIsShownUnlessALaterStepOverridesIt(t *testing.T) {
	for field := range reflect.TypeFor[Findings]().Fields() {
		of := func(r *Result) *Finding {
			return reflect.ValueOf(&r.Findings).Elem().FieldByIndex(field.Index).Addr().Interface().(*Finding)
		}
		var first, second, overriding Result
		of(&first).Offer("First", "")
		of(&second).Offer("Second", "")
		of(&overriding).Override("Overriding", "")
		for want, sum := range map[string]Result{"First": first.Then(second), "Second": Result{}.Then(second), "Overriding": first.Then(overriding.Then(second))} {
			if got := of(&sum).Reason; got != want {
				t.Errorf("%s is %q, want %q: see that Findings.then merges it", field.Name, got, want)
			}
		}
	}
}
