package trial

import (
	"fmt"
	"strings"
)

// powerCut is the fault that stops every node at once, and cutEveryNode is its step.
const powerCut, cutEveryNode = "power-cut", "every node loses power"

func several(m *model) bool { return m.largest > 1 }
func mayLose(m *model) bool { return m.tolerableLosses > 0 }

// mayDelete reports whether a pod may be deleted. With temporary storage that loses a member's data, which the cluster must
// be able to tolerate.
func mayDelete(m *model) bool { return m.storage != temporary || mayLose(m) }

// podsToDelete returns the words by which a Gherkin step names the pods to delete. With temporary storage it names only
// one pod, and counts the loss of that member's data.
func (m *model) podsToDelete() string {
	if m.storage == temporary {
		return "pod " + m.lose()
	}
	return m.target()
}

func faults() []row {
	return append([]row{
		// These faults stop or kill processes: members, nodes and the operator.
		{name: "kill", weight: 6, severity: outage, reasons: []string{"Crashing"}, steps: func(m *model) []string { return stepf("%s is killed with SIGKILL", m.target()) }},
		{name: "freeze", weight: 4, severity: outage, reasons: []string{"Unreachable"}, steps: func(m *model) []string { return stepf("%s hangs", m.target()) }},
		{name: "evict", weight: 4, severity: outage, when: mayDelete, steps: func(m *model) []string { return stepf("%s is evicted if the budget allows", m.podsToDelete()) }},
		{name: "delete-pod", weight: 5, severity: outage, reasons: []string{"Stopping", "PodMissing"}, when: mayDelete, steps: func(m *model) []string { return stepf("%s is deleted", m.podsToDelete()) }},
		{name: "reboot-node", weight: 4, severity: outage, reasons: []string{"NodeAway"}, steps: func(m *model) []string { return stepf("the node of pod %s loses power", m.pod()) }},
		{name: powerCut, weight: 5, severity: outage, reasons: []string{"NodeAway"}, steps: func(m *model) []string {
			return oneOf(m, []string{cutEveryNode}, []string{cutEveryNode, "the nodes come back"})
		}},
		{name: "lose-node", weight: 2, severity: loss, reasons: []string{"NodeAway", "Repairing"}, last: true, fragile: true, when: func(m *model) bool { return threeOnClaims(m) && m.onlyMinorFaults }, steps: func(m *model) []string {
			return []string{
				fmt.Sprintf("the node of pod %s is lost for good%s", m.lose(), oneOf(m, "", ", and removed")),
				"every fault ends", "the members of that node are replaced on request",
			}
		}},
		{name: "crash-operator", weight: 5, steps: fixedSteps("the operator crashes")},
		{name: "crash-operator", weight: 2, severity: outage, steps: fixedSteps("the operator is stopped")},
		{name: "two-operators", weight: 4, steps: fixedSteps("a second operator works without the Lease")},

		// These faults damage, fill or delay volumes.
		{name: "wipe", weight: 5, severity: loss, reasons: []string{"VolumeBlank"}, when: mayLose, steps: func(m *model) []string { return stepf("the volume of pod %s is wiped", m.lose()) }},
		{name: "damage", weight: 3, severity: loss, reasons: []string{"DataDamaged"}, when: mayLose, steps: func(m *model) []string {
			return stepf("the volume of pod %s has its database damaged", m.lose())
		}},
		// A rollback is injected only while a majority keeps its data, since the operator guarantees little otherwise.
		{name: "roll-back", weight: 3, severity: loss, fragile: true, reasons: []string{"OldData"}, when: func(m *model) bool { return m.smallest >= 3 && m.tolerableLosses > 0 && !m.majorityLoss }, steps: func(m *model) []string {
			pod := m.lose()
			return []string{"a copy is taken of the volume of pod " + pod, "400 ms pass", "the volume of pod " + pod + " is rolled back to that copy"}
		}},
		{name: "swap", weight: 10, severity: loss, reasons: []string{"ForeignData"}, when: func(m *model) bool { return onClaims(m) && several(m) && m.tolerableLosses > 1 }, steps: func(m *model) []string {
			m.tolerableLosses -= 2
			return stepf("the volumes of pods %s are swapped", strings.Join(m.pods(2), " and "))
		}},
		{name: "fill", weight: 3, severity: outage, reasons: []string{"VolumeFull"}, when: onClaims, steps: func(m *model) []string {
			return []string{"the volume of " + m.target() + " is full for a while", "500 ms pass"}
		}},
		{name: "failing-writes", weight: 4, severity: outage, steps: func(m *model) []string {
			return []string{fmt.Sprintf("writes to the volume of %s fail with %s", m.target(), oneOf(m, "ENOSPC", "EIO")), "300 ms pass"}
		}},
		{name: "slow-provisioning", weight: 2, severity: outage, when: onClaims, steps: fixedSteps("provisioning hangs")},
		{name: "failing-provisioning", weight: 2, severity: outage, reasons: []string{"ClaimPending"}, when: onClaims, steps: fixedSteps("provisioning fails")},

		// These faults break network links and DNS records.
		{name: "cut-off", weight: 5, severity: outage, reasons: []string{"NotServing"}, when: several, steps: func(m *model) []string { return stepf("%s is cut off from the other members", m.target()) }},
		{name: "split", weight: 4, severity: outage, reasons: []string{"NotServing"}, when: several, steps: func(m *model) []string {
			// Sometimes one pod is left out of the partition, and can still reach both sides.
			pods := m.pods(max(2, m.largest-m.IntN(2)))
			return stepf("the network splits %s from %s", strings.Join(pods[:len(pods)/2], " and "), strings.Join(pods[len(pods)/2:], " and "))
		}},
		{name: "cut-operator", weight: 3, severity: outage, reasons: []string{"Unreachable"}, steps: fixedSteps("the operator is cut off from the members")},
		{name: "delay", weight: 3, severity: outage, when: several, steps: func(m *model) []string {
			return stepf("the links of pod %s are delayed by %d ms", m.pod(), oneOf(m, 20, 80, 300))
		}},
		{name: "late-dns", weight: 2, severity: outage, steps: func(m *model) []string { return stepf("the names of pod %s do not resolve", m.pod()) }},
		{name: "stale-dns", weight: 2, severity: outage, when: mayDelete, steps: func(m *model) []string {
			pod := m.pod()
			if m.storage == temporary {
				pod = m.lose()
			}
			return []string{"the names of pod " + pod + " keep resolving to its present address", "pod " + pod + " is deleted"}
		}},

		// These faults disturb what the operator and the kubelets get from the Kubernetes API.
		{name: "api-errors", weight: 3, severity: outage, steps: fixedSteps("some of the operator's requests fail")},
		{name: "conflicts", weight: 3, steps: fixedSteps("some of the operator's writes meet a conflict")},
		{name: "lost-answers", weight: 4, steps: fixedSteps("some of the operator's writes succeed but report a time-out")},
		{name: "late-deletions", weight: 3, late: true, steps: fixedSteps("the operator's earlier deletions arrive again")},
		{name: "stale-cache", weight: 4, severity: outage, steps: fixedSteps("the operator's cache falls behind")},
		{name: "dropped-watch", weight: 2, steps: fixedSteps("the operator's watches are dropped")},
		{name: "expired-watch", weight: 2, steps: fixedSteps("the operator's watches expire")},
		{name: "late-configmap", weight: 5, steps: func(m *model) []string {
			return stepf("changes to ConfigMaps reach the pods %d ms late", 500+m.IntN(2000))
		}},
	}, storeFaults()...)
}
