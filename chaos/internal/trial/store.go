package trial

import (
	"fmt"
	"slices"
)

const (
	useStore = "the cluster backs up to the object store"
	caughtUp = "the continuous backup has caught up"
	// continuous is the operation that leaves a continuous backup to run.
	continuous = "continuous"
)

func hasStore(m *model) bool { return m.store }

// notePoint returns Gherkin steps that note a point between two batches of keys, and the point's name.
func notePoint(m *model) (steps []string, name string) {
	m.edits++
	name = fmt.Sprint("p", m.edits)
	return []string{someKeys, fmt.Sprintf("the latest point that status offers is noted as %q", name), someKeys}, name
}

// storeOperations returns the operations on a cluster that backs up to an object store.
func storeOperations() []row {
	canRollBack := func(m *model) bool { return m.store && persistent(m) && m.size <= 3 }
	rollback := func(by string, steps func(m *model, by, name string) []string) row {
		return row{
			name: "rollback", weight: 1, severity: outage, store: true, alone: true, undisturbed: true, slow: true, reasons: []string{"Restoring"}, when: canRollBack,
			steps: func(m *model) []string {
				noting, name := notePoint(m)
				return append(noting, steps(m, by, name)...)
			},
		}
	}
	// The command returns once the first member serves, so the faults meet the others as they join.
	byCommand := func(_ *model, by, name string) []string {
		return stepf("the cluster is rolled back to the %s of %q", by, name)
	}
	// After a mere request they meet every stage, and may make the operator refuse.
	byRequest := func(m *model, by, name string) []string {
		return []string{fmt.Sprintf("a rollback to the %s of %q is asked for", by, name), fmt.Sprintf(awaitWrites, 3000, 1+m.IntN(20))}
	}
	return []row{
		following(), pruning(),
		{name: "verify", weight: 2, severity: minor, store: true, alone: true, undisturbed: true, reasons: []string{"Verified"}, when: hasStore, steps: fixedSteps(
			caughtUp, `"kubectl holdfast backup verify demo {identity}" is run`, "the command succeeds",
		)},
		{name: "verify", weight: 2, severity: minor, store: true, reasons: []string{"Verified"}, when: hasStore, steps: fixedSteps("a verification is asked for")},
		rollback("revision", byCommand), rollback("time", byCommand), rollback("revision", byRequest), rollback("time", byRequest),
		{
			name: "restore-point", weight: 2, severity: outage, store: true, alone: true, undisturbed: true, reasons: []string{"Restoring"},
			when: func(m *model) bool { return m.store && onClaims(m) && !m.restoredPoint }, steps: restoringPoint,
		},
	}
}

func following() row {
	return row{name: continuous, weight: 4, severity: loss, store: true, undisturbed: true, when: hasStore, steps: fixedSteps(caughtUp, someKeys)}
}

// pruning lasts for two rounds of retention: one withdraws what has expired, and the next erases it.
func pruning() row {
	r := following()
	r.weight, r.steps = 1, fixedSteps("backup.maxAge is set to 3s", caughtUp, "16000 ms pass")
	return r
}

// restoringPoint returns Gherkin steps that delete the cluster, and restore a point of it from the object store. The new
// cluster backs up to the same prefix, under the same name, so a second such restore would have to name a history.
func restoringPoint(m *model) []string {
	noting, name := notePoint(m)
	point := oneOf(m, fmt.Sprintf(", revision: {revision:%s}", name), fmt.Sprintf(`, time: "{time:%s}"`, name), "")
	m.restoredPoint = true
	return slices.Concat(noting, replacing(m, "{objectStore: {{bucket}, identitySecretName: backup-key}"+point+"}"), []string{useStore})
}

// storeFaults returns the faults of the object store, and of the pod that writes to it.
func storeFaults() []row {
	failing := func(how, reason string) row {
		return row{name: "store-fails", weight: 3, severity: outage, reasons: []string{reason}, when: hasStore, steps: func(m *model) []string {
			// The time lets a segment come due, and its upload fail.
			return []string{"the object store " + how, fmt.Sprint(oneOf(m, 700, 1500, 3000), " ms pass")}
		}}
	}
	return []row{
		failing("is down", "StoreUnreachable"), failing("is full", "StoreFull"), failing("is throttled", "StoreThrottled"), failing("loses answers", "StoreUnreachable"),
		{name: "store-slow", weight: 2, severity: outage, when: hasStore, steps: fixedSteps("the object store is slow")},
		{name: "store-paged", weight: 2, when: hasStore, steps: fixedSteps("the object store is paged")},
		{name: "two-writers", weight: 4, when: hasStore, steps: fixedSteps("a second writer of the continuous backup runs", "2000 ms pass")},
		{name: "kill-writer", weight: 4, when: hasStore, steps: func(m *model) []string {
			return stepf("the pod of the continuous backup is %s", oneOf(m, "killed", "killed", "deleted"))
		}},
		// The writer loses what it had not stored, and etcd drops that too.
		{name: "compact", weight: 3, severity: outage, reasons: []string{"StoreUnreachable"}, when: hasStore, steps: fixedSteps(
			"the object store is down", "300 ms pass", "the pod of the continuous backup is killed", "300 ms pass", "etcd is compacted if a member answers",
		)},
	}
}
