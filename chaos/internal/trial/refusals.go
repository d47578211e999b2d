package trial

import "fmt"

// refusals returns the operations that ask for something which the operator must refuse, and then restore the spec.
func refusals() []row {
	inPlace := func(m *model) bool { return onClaims(m) && !m.replaces }
	volumeSize := func(gibibytes int) string { return fmt.Sprintf("storage.volumeSize is set to %dGi", gibibytes) }
	cannotExpand := refusal([]string{"ClassCannotExpand", "ResizeBlocked"}, func(m *model) bool { return inPlace(m) && m.class == rigid }, func(m *model) (string, string) {
		return volumeSize(m.gibibytes + 1), volumeSize(m.gibibytes)
	})
	return []row{
		refusal([]string{"VersionRefused"}, nil, func(m *model) (string, string) { return "version is set to v3.5.37", m.version()[0] }),
		refusal([]string{"ShrinkRefused", "ResizeBlocked"}, inPlace, func(m *model) (string, string) {
			return "storage.volumeSize is set to 512Mi", volumeSize(m.gibibytes)
		}),
		// This one is planned twice, since few clusters have such a class and so chance seldom adds it.
		cannotExpand, cannotExpand,
		refusal([]string{"StorageChangeRefused"}, inPlace, func(m *model) (string, string) {
			return "storage.storageClassName is set to other", "storage.storageClassName is set to " + m.class
		}),
		refusal([]string{"ScheduleUnreadable"}, nil, func(m *model) (string, string) {
			m.backups = true
			return `backup is set to {schedule: "0 3 * * *", timeZone: Europe/Atlantis, storage: {volumeSize: 1Gi}}`, "backup is set to {schedule: null, timeZone: null}"
		}),
		refusal([]string{"BackupVolumeUnusable"}, func(m *model) bool { return !m.backups }, func(*model) (string, string) {
			return "backup.storage.claimName is set to missing", "backup is set to null"
		}),
	}
}

// refusal returns an operation that makes a bad edit to the spec and then undoes it. Both edits are in one operation,
// so that shortening a failed scenario cannot drop just one. Between them it pauses rather than waiting for a status
// condition, since a fault may keep the operator from reporting one.
func refusal(reasons []string, when func(*model) bool, edits func(*model) (obstacle, undo string)) row {
	return row{name: "refusal", weight: 1, severity: loss, reasons: reasons, when: when, steps: func(m *model) []string {
		obstacle, undo := edits(m)
		return []string{obstacle, fmt.Sprintf(awaitWrites, 800, 3), undo}
	}}
}
