package trial

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// idle is the operation that does nothing, so that the faults act on a cluster that has reached its spec.
	idle          = "idle"
	recoverQuorum = "recover"
	backupVolume  = "backup.storage.volumeSize is set to 1Gi"
	someKeys      = "10 keys are written"
)

func onClaims(m *model) bool      { return m.storage == claims }
func threeOnClaims(m *model) bool { return m.storage == claims && m.smallest >= 3 }
func persistent(m *model) bool    { return m.storage != temporary }

func operations() []row {
	return slices.Concat(changes(), backups(), storeOperations(), lifetimes(), refusals(), mistakes(), platformOperations())
}

// changes returns the operations that edit a cluster while it keeps running.
func changes() []row {
	return []row{
		{name: idle, weight: 4, severity: loss, steps: fixedSteps()},
		{name: "resize", weight: 10, severity: loss, reasons: []string{"Resizing"}, when: func(m *model) bool { return onClaims(m) && m.class != rigid }, steps: func(m *model) []string {
			m.gibibytes++
			return stepf("storage.volumeSize is set to %dGi", m.gibibytes)
		}},
		{
			name: "scale", weight: 5, severity: loss, slow: true, reasons: []string{"Joining"}, when: func(m *model) bool { return m.size < 5 },
			steps: scaling(map[int][]int{1: {2, 2, 3}, 2: {3}, 3: {4, 4, 5}, 4: {5}}),
		},
		{
			name: "scale", weight: 5, severity: loss, slow: true, reasons: []string{"ScalingDown"}, when: func(m *model) bool { return m.size > 1 },
			steps: scaling(map[int][]int{2: {1}, 3: {1, 2, 2}, 4: {2, 3, 3}, 5: {1, 3, 3, 4}}),
		},
		{name: "pause", weight: 4, severity: loss, reasons: []string{"Pausing", "Paused"}, when: func(m *model) bool { return persistent(m) && !m.moved }, steps: func(m *model) []string {
			return []string{"the cluster is scaled to 0", fmt.Sprint(50+m.IntN(600), " ms pass"), fmt.Sprint("the cluster is scaled to ", m.size)}
		}},
		{name: "rollout", weight: 10, severity: loss, reasons: []string{"RollingOut"}, when: func(m *model) bool { return m.size >= 3 }, steps: rolling},
		{name: "rollout", weight: 10, severity: loss, reasons: []string{"RestartCausesOutage"}, when: func(m *model) bool { return m.size < 3 }, steps: rolling},
		{name: "repair", weight: 3, severity: minor, slow: true, alone: true, reasons: []string{"Repairing"}, when: threeOnClaims, steps: func(m *model) []string {
			return []string{fmt.Sprintf(`"kubectl holdfast replace %s --yes" is run`, strings.Trim(m.pod(), `"`))}
		}},
		{name: "repair", weight: 3, severity: loss, slow: true, reasons: []string{"Repairing", "ClaimTerminating"}, when: func(m *model) bool { return threeOnClaims(m) && m.tolerableLosses > 0 }, steps: func(m *model) []string {
			pod := m.lose()
			return []string{"the claim of pod " + pod + " is deleted", "pod " + pod + " is deleted"}
		}},
		{name: "move", weight: 2, severity: loss, slow: true, reasons: []string{"Moving"}, when: func(m *model) bool { return m.storage != sharedClaim && m.largest <= 3 }, steps: func(m *model) []string {
			m.class, m.moved, m.replaces = map[bool]string{false: "other", true: "expandable"}[m.class == "other"], true, true
			return stepf("the spec is changed to:\nstorage: {volumeSize: %dGi, storageClassName: %s, changePolicy: Replace}", m.gibibytes, m.class)
		}},
		{name: "tls", weight: 3, severity: loss, reasons: []string{"ChangingEncryption"}, when: func(m *model) bool { return persistent(m) && !m.auth }, steps: func(m *model) []string {
			m.encrypted = !m.encrypted
			return stepf("tls is set to %s", map[bool]string{true: promptTLS, false: plainText}[m.encrypted])
		}},
		{name: "certificates", weight: 12, severity: loss, reasons: []string{"ChangingCertificates"}, when: func(m *model) bool { return m.encrypted && persistent(m) }, steps: func(m *model) []string {
			m.edits++
			renew := stepf("tls is set to {overlap: 0s, validity: %dh}", 2000/m.edits)
			return oneOf(m, renew, append([]string{`the Secret "demo-holdfast-ca" is removed`}, renew...))
		}},
	}
}

// scaling returns a function that generates the Gherkin step to scale the cluster. next lists, for each size, the sizes
// that may follow it.
func scaling(next map[int][]int) func(*model) []string {
	return func(m *model) []string {
		m.size = oneOf(m, next[m.size]...)
		return stepf("the cluster is scaled to %d", m.size)
	}
}

func rolling(m *model) []string {
	if m.edits++; m.IntN(3) > 0 {
		return stepf(oneOf(m, "podTemplate.metadata.labels.edit is set to v%d", "etcdOptions is set to [--max-txn-ops=20%d]", "podTemplate.spec.env is set to [{name: EDIT, value: v%d}]"), m.edits)
	}
	m.patch = 10 + m.edits
	return m.version()
}

func (m *model) version() []string { return stepf("version is set to v3.7.%d", m.patch) }

func backups() []row {
	const (
		schedule   = "the spec is changed to:\nbackup: {schedule: \"@every 1s\", maxBackups: 1, storage: {volumeSize: 1Gi}}"
		unschedule = "backup.schedule is set to null"
	)
	taking := []string{"Running", "Complete"}
	return []row{
		{name: "backup", weight: 5, severity: loss, reasons: taking, steps: func(m *model) []string {
			m.edits, m.backups = m.edits+1, true
			return []string{backupVolume, fmt.Sprintf(`a backup "b%d" is asked for`, m.edits)}
		}},
		{name: "backup", weight: 2, severity: loss, reasons: taking, steps: func(m *model) []string {
			m.backups, m.scheduled = true, true
			return []string{schedule, "3500 ms pass", unschedule}
		}},
		// With maxBackups 1, the second scheduled backup must prune the first, but not the backup requested by hand.
		{name: "backup", weight: 2, severity: loss, alone: true, undisturbed: true, reasons: []string{"Running", "Complete", "Queued"}, when: func(m *model) bool { return !m.scheduled }, steps: func(m *model) []string {
			m.edits, m.backups, m.scheduled = m.edits+1, true, true
			name := fmt.Sprintf(`"b%d"`, m.edits)
			return []string{
				schedule, "a backup " + name + " is taken", "2 scheduled backups complete, one at a time", unschedule,
				"only the newest 1 scheduled backups are left", "the backup " + name + " completes",
			}
		}},
		{name: "restore", weight: 2, severity: outage, alone: true, reasons: []string{"Restoring"}, when: onClaims, steps: restoring()},
		{name: "restore", weight: 2, severity: outage, alone: true, reasons: []string{"Restoring"}, when: onClaims, steps: restoring(someKeys)},
	}
}

// restoring returns a function that generates Gherkin steps: those in first, and then steps that take a backup, delete
// the cluster, and restore a similar cluster from the backup.
func restoring(first ...string) func(*model) []string {
	return func(m *model) []string {
		m.edits, m.backups, m.store = m.edits+1, true, false
		return slices.Concat(first, []string{backupVolume, fmt.Sprintf(`a backup "b%d" is taken`, m.edits)}, replacing(m, fmt.Sprintf("{backupName: b%d}", m.edits)))
	}
}

// replacing returns Gherkin steps that delete the cluster with its data, and create a similar one with this spec.restore.
func replacing(m *model, restore string) []string {
	m.size, m.patch = min(m.size, oneOf(m, 1, 1, 2, 3)), firstPatch
	spec := fmt.Sprintf("size: %d\nstorage: {volumeSize: %dGi, storageClassName: %s}\nrestore: %s", m.size, m.gibibytes, m.class, restore)
	if !m.encrypted {
		spec += "\ntls: " + plainText
	} else if m.auth {
		spec += "\nauth: {enabled: true}"
	}
	return []string{
		"storage.deletionPolicy is set to Delete", "the cluster is deleted", settle,
		"the etcd cluster \"demo\" is created with:\n" + spec, "a client writes constantly once it can",
	}
}

// lifetimes returns the operations that delete a cluster, create it again, or recover it from a loss of quorum.
func lifetimes() []row {
	return []row{
		recovery(),
		// This variant first reads the keys from every member, so that whichever member survives is known to hold them.
		recovery(someKeys, "every acknowledged key is readable on every member"),
		{name: "recreate", weight: 4, severity: outage, alone: true, reasons: []string{"Adopting"}, when: onClaims, steps: fixedSteps(
			"storage.deletionPolicy is set to Retain", "the cluster is deleted", settle, "the cluster is created again as it last was",
		)},
		deletion("Delete", "Deleting"), deletion("Retain", "Deleting"), deletion("Protect", "VolumesHoldData"),
	}
}

func recovery(first ...string) row {
	return row{
		name: recoverQuorum, weight: 1, severity: minor, slow: true, alone: true, last: true, reasons: []string{"DataLost", "Recovering"},
		when: func(m *model) bool { return onClaims(m) && m.size == 3 },
		steps: func(m *model) []string {
			return slices.Concat(first, []string{
				"the volume of pods " + strings.Join(m.pods(2), " and ") + " is wiped", "the condition QuorumLost is True with reason DataLost",
				`"kubectl holdfast recover demo --yes" is run`, "the command succeeds", "every fault ends", "the cluster becomes ready",
			})
		},
	}
}

func deletion(policy, reason string) row {
	return row{
		name: "delete", weight: 2, severity: loss, last: true, reasons: []string{reason},
		when: func(m *model) bool { return policy == "Delete" || persistent(m) },
		steps: func(m *model) []string {
			var steps []string
			if persistent(m) {
				steps = stepf("storage.deletionPolicy is set to %s", policy)
			}
			return append(steps, oneOf(m, "the cluster is deleted", "the cluster is deleted in the foreground"))
		},
	}
}
