package trial

import (
	"fmt"
	"strings"
)

// create begins every trial. Faults meet it only if it is among the chosen operations.
const create = "create"

const (
	// promptTLS gives clients no time, since those of a trial read their Secret for each connection.
	promptTLS    = "{overlap: 0s}"
	backupVolume = "backup.storage.volumeSize is set to 1Gi"
)

// founding chooses the cluster.
func founding(m *model) []string {
	m.size, m.gibibytes, m.class = oneOf(m, 1, 1, 1, 2, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 5), 1, "expandable"
	steps := []string{`a storage class "other" that can expand`}
	spec := fmt.Sprintf("size: %d", m.size)
	switch m.storage = oneOf(m, claims, claims, claims, claims, claims, claims, claims, claims, sharedClaim, temporary); m.storage {
	case claims:
		if m.IntN(8) == 0 {
			m.class, steps = "offline", append(steps, `a storage class "offline" whose driver expands only detached volumes`)
		}
		spec += fmt.Sprintf("\nstorage: {volumeSize: 1Gi, storageClassName: %s, whenScaled: %s}", m.class, oneOf(m, "Retain", "Delete"))
	case sharedClaim:
		steps, spec = append(steps, `a shared claim "nfs"`), spec+"\nstorage: {accessModes: ReadWriteMany, claimName: nfs}"
	}
	if m.encrypted = m.IntN(5) == 0; m.encrypted {
		spec += "\ntls: " + promptTLS
	}
	if m.IntN(8) == 0 {
		spec += "\nbackup: {storage: {volumeSize: 1Gi}}"
	}
	return append(steps, "the etcd cluster \"demo\" is created with:\n"+spec, "concurrent clients put, get, delete and run transactions")
}

func onClaims(m *model) bool      { return m.storage == claims }
func threeOnClaims(m *model) bool { return m.storage == claims && m.smallest >= 3 }

func operations() []row {
	return []row{
		// idle leaves the faults to themselves.
		{name: "idle", weight: 4, severity: loss, steps: say()},
		{name: "resize", weight: 10, severity: loss, when: onClaims, steps: func(m *model) []string {
			m.gibibytes++
			return sayf("storage.volumeSize is set to %dGi", m.gibibytes)
		}},
		{name: "scale", weight: 10, severity: loss, slow: true, steps: func(m *model) []string {
			m.size = oneOf(m, map[int][]int{1: {2, 2, 3}, 2: {1, 3}, 3: {1, 2, 2, 4, 4, 5}, 4: {2, 3, 3, 5}, 5: {1, 3, 3, 4}}[m.size]...)
			return sayf("the cluster is scaled to %d", m.size)
		}},
		{name: "pause", weight: 4, severity: loss, when: func(m *model) bool { return m.storage != temporary && !m.moved }, steps: func(m *model) []string {
			return []string{"the cluster is scaled to 0", fmt.Sprint(50+m.IntN(600), " ms pass"), fmt.Sprint("the cluster is scaled to ", m.size)}
		}},
		{name: "rollout", weight: 10, severity: loss, steps: func(m *model) []string {
			m.edits++
			return sayf(oneOf(m, "podTemplate.metadata.labels.edit is set to v%d", "etcdOptions is set to [--max-txn-ops=20%d]", "version is set to v3.7.1%d"), m.edits)
		}},
		{name: "repair", weight: 3, severity: nuisance, slow: true, alone: true, when: threeOnClaims, steps: func(m *model) []string {
			return []string{fmt.Sprintf(`"kubectl holdfast replace %s --yes" is run`, strings.Trim(m.pod(), `"`))}
		}},
		{name: "repair", weight: 3, severity: loss, slow: true, when: func(m *model) bool { return threeOnClaims(m) && m.spare > 0 }, steps: func(m *model) []string {
			pod := m.lose()
			return []string{"the claim of pod " + pod + " is deleted", "pod " + pod + " is deleted"}
		}},
		{name: "move", weight: 2, severity: loss, slow: true, when: func(m *model) bool { return m.storage != sharedClaim && m.largest <= 3 }, steps: func(m *model) []string {
			m.class, m.moved = map[bool]string{false: "other", true: "expandable"}[m.class == "other"], true
			return sayf("the spec is changed to:\nstorage: {volumeSize: %dGi, storageClassName: %s, changePolicy: Replace}", m.gibibytes, m.class)
		}},
		{name: "backup", weight: 5, severity: loss, steps: func(m *model) []string {
			m.edits++
			return []string{backupVolume, fmt.Sprintf(`a backup "b%d" is asked for`, m.edits)}
		}},
		{name: "backup", weight: 2, severity: loss, steps: say(
			"the spec is changed to:\nbackup: {schedule: \"@every 1s\", maxBackups: 1, storage: {volumeSize: 1Gi}}", "2500 ms pass", "backup.schedule is set to null",
		)},
		{name: "restore", weight: 4, severity: outage, alone: true, when: onClaims, steps: restoring},
		{name: "tls", weight: 3, severity: loss, when: func(m *model) bool { return m.storage != temporary }, steps: func(m *model) []string {
			m.encrypted = !m.encrypted
			return sayf("tls is set to %s", map[bool]string{true: promptTLS, false: "null"}[m.encrypted])
		}},
		{name: "certificates", weight: 12, severity: loss, when: func(m *model) bool { return m.encrypted && m.storage != temporary }, steps: func(m *model) []string {
			m.edits++
			renew := sayf("tls is set to {overlap: 0s, validity: %dh}", 2000/m.edits)
			return oneOf(m, renew, append([]string{`the Secret "demo-holdfast-ca" is removed`}, renew...))
		}},
		{name: "recover", weight: 1, severity: nuisance, slow: true, alone: true, last: true, when: func(m *model) bool { return onClaims(m) && m.size == 3 }, steps: func(m *model) []string {
			return []string{
				"the volume of pods " + strings.Join(m.pods(2), " and ") + " is wiped", "the condition QuorumLost is True with reason DataLost",
				`"kubectl holdfast recover demo --yes" is run`, "the command succeeds", "every fault ends", "the cluster becomes ready",
			}
		}},
		{name: "recreate", weight: 4, severity: outage, alone: true, when: onClaims, steps: say(
			"storage.deletionPolicy is set to Retain", "the cluster is deleted", settle, "the cluster is created again as it last was",
		)},
		{name: "delete", weight: 6, severity: loss, last: true, steps: func(m *model) []string {
			var steps []string
			if m.storage != temporary {
				steps = sayf("storage.deletionPolicy is set to %s", oneOf(m, "Delete", "Delete", "Retain", "Protect"))
			}
			return append(steps, oneOf(m, "the cluster is deleted", "the cluster is deleted in the foreground"))
		}},
	}
}

// restoring replaces the cluster with one that is like it, from a backup.
func restoring(m *model) []string {
	m.edits++
	m.size = min(m.size, oneOf(m, 1, 1, 2, 3))
	spec := fmt.Sprintf("size: %d\nstorage: {volumeSize: %dGi, storageClassName: %s}\nrestore: {backupName: b%d}", m.size, m.gibibytes, m.class, m.edits)
	if m.encrypted {
		spec += "\ntls: " + promptTLS
	}
	return []string{
		backupVolume, fmt.Sprintf(`a backup "b%d" is taken`, m.edits), "storage.deletionPolicy is set to Delete", "the cluster is deleted", settle,
		"the etcd cluster \"demo\" is created with:\n" + spec, "a client writes constantly once it can",
	}
}
