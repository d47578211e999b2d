package trial

import "fmt"

// create is the operation that begins every trial. Faults are injected during it only if it is among the chosen operations.
const create = "create"

const (
	// promptTLS turns on TLS with no overlap for clients to catch up. A trial's clients need none, since they read their
	// Secret for each connection.
	promptTLS = "{enabled: true, overlap: 0s}"
	plainText = "{enabled: false, overlap: 0s}"
	// rigid is the name of the storage class that cannot expand its volumes.
	rigid = "rigid"
	// firstPatch is the patch number of the etcd version that a spec gets if it names none.
	firstPatch = 4
)

// creation returns the row for the operation create. It has no steps of its own, since founding supplies them.
func creation() row {
	return row{name: create, severity: loss, reasons: []string{"Founding", "Ready", "Reconciled"}}
}

// founding chooses a random cluster, sets the model to it, and returns the steps that create it.
func founding(m *model) []string {
	m.size, m.gibibytes, m.class, m.patch = oneOf(m, 1, 1, 1, 1, 1, 1, 2, 2, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 5), 1, "expandable", firstPatch
	steps := []string{`a storage class "other" that can expand`}
	spec := fmt.Sprintf("size: %d", m.size)
	switch m.storage = oneOf(m, claims, claims, claims, claims, claims, claims, claims, claims, sharedClaim, temporary); m.storage {
	case claims:
		switch chance := m.IntN(16); {
		// Such volumes grow one at a time, each with a restart, which for five members takes most of a step's time.
		case chance < 2 && m.size <= 3:
			m.class, steps = "offline", append(steps, `a storage class "offline" whose driver expands only detached volumes`)
		case chance == 2:
			m.class, steps = rigid, append(steps, `a storage class "rigid" that cannot expand`)
		}
		spec += fmt.Sprintf("\nstorage: {volumeSize: 1Gi, storageClassName: %s, whenScaled: %s}", m.class, oneOf(m, "Retain", "Delete"))
	case sharedClaim:
		steps, spec = append(steps, `a shared claim "nfs"`), spec+"\nstorage: {accessModes: ReadWriteMany, claimName: nfs}"
	}
	if m.encrypted = m.IntN(4) > 0; !m.encrypted {
		spec += "\ntls: " + plainText
	}
	if m.backups = m.IntN(8) == 0; m.backups {
		spec += "\nbackup: {storage: {volumeSize: 1Gi}}"
	}
	return append(steps, "the etcd cluster \"demo\" is created with:\n"+spec, "concurrent clients put, get, delete and run transactions")
}

// canCombine reports whether founding can choose a cluster to which both an operation and a fault apply.
func canCombine(op, f row) bool {
	for _, kind := range []storage{claims, sharedClaim, temporary} {
		for _, size := range []int{1, 2, 3, 5} {
			for _, class := range []string{"expandable", rigid} {
				m := &model{size: size, storage: kind, class: class, encrypted: true}
				m.begin()
				if m.onlyMinorFaults = op.name == idle; f.severity <= op.severity && op.applies(m) && f.applies(m) {
					return true
				}
			}
		}
	}
	return false
}
