package health

import (
	"strings"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/retention"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// StartEmpty is the advice for a user who does not want the cluster's missing data back.
const StartEmpty = "To start empty, delete the EtcdCluster and create it without the annotation " + v1alpha1.AnnotationHistory

// MissingClaims returns a reason and message if a cluster that was bootstrapped before lacks a majority of its PVCs. No
// StatefulSet may be made then, since it would make blank PVCs under the names that a backup tool may be about to
// restore.
func MissingClaims(v *view.View) step.Note {
	expected := v.State.Adopting || !v.Founded() && v.ExpectedHistory() != ""
	if v.StatefulSet != nil || !expected || !v.OnClaims() {
		return step.Note{}
	}
	needed := v.Members.Where((*view.Member).Votes)
	if len(needed) == 0 {
		needed = v.Members[:v.State.Size]
	}
	var missing []string
	for _, m := range needed {
		if m.Claim == nil {
			missing = append(missing, v.Names.Claim(m.Ordinal))
		}
	}
	if len(needed) == 0 || len(needed)-len(missing) >= view.Majority(len(needed)) {
		return step.Note{}
	}
	rebind := ""
	if HasKeptVolumes(v) {
		rebind = " Volumes were kept under this name: `kubectl holdfast volumes rebind " + v.Names.Name + "` gives them claims again."
	}
	return step.Notef(reason.DataMissing, "This cluster was founded before, and claims %s are missing: restore them.%s %s", strings.Join(missing, ", "), rebind, StartEmpty)
}

// HasKeptVolumes says whether members' volumes were retained for an earlier cluster of this name, and have no PVCs.
func HasKeptVolumes(v *view.View) bool {
	for _, volume := range v.Volumes {
		if retention.Kept(volume) && !retention.Reserved(volume) && v.Names.Owns(volume) {
			return true
		}
	}
	return false
}

// CredentialsNeeded returns the reason and message to report when etcd's authentication has rejected the operator with
// the given cause.
func CredentialsNeeded(cause string) step.Note {
	return step.Notef(reason.CredentialsNeeded, "etcd's authentication is on, and the operator was refused (%s): put the username and password of a user with the root role in a Secret, and name it in spec.credentialsSecretName", cause)
}
