package membership

import (
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// ReplaceOnRequest carries out `kubectl holdfast replace`. It removes the member from etcd first, since only then is it
// safe to force out a pod that may still be running.
func ReplaceOnRequest(v *view.View) (r step.Result) {
	m := v.Members.First((*view.Member).ReplaceRequested)
	switch {
	case m == nil:
		r.Annotate(protocol.AnnotationReplace, "")
		return r
	case m.Peer != nil && m.Probe.Running && awaitsComparison(v):
		return r.AndStop()
	case m.Peer != nil && !removable(m):
		refuse(protocol.AnnotationReplace, step.Notef("ReplaceRefused", "Member %s was not replaced, since the others would have no quorum without it", m.Name), &r)
		return r
	case outvotesCorruption(m):
		refuse(protocol.AnnotationReplace, step.Notef("ReplaceRefused", "Member %s was not replaced, since it holds the majority's data and another member does not", m.Name), &r)
		return r
	}
	r.Progress.Offer(reason.Repairing, "Replacing member %s, as asked", m.Name)
	if m.Peer != nil {
		remove(m, "its replacement was asked for", &r)
		return r.AndStop()
	}
	var actions []action.Action
	if m.Claim != nil && !m.ClaimTerminating() {
		actions = append(actions, action.Delete{Object: m.Claim})
	}
	// Delete the pod only if necessary. An unscheduled pod does not block the deletion of its PVC, and can use the next
	// one.
	if m.Pod != nil && m.NodeAway || m.Present() && (m.Claim == nil || len(actions) > 0 || m.Pod.Spec.NodeName != "") {
		actions = append(actions, action.Delete{Object: m.Pod, AnyVersion: true, Force: m.NodeAway})
	}
	if len(actions) > 0 {
		r.Announce(step.Notef("VolumeReplaced", "Gave up the pod and the volume of %s, as asked", m.Name), actions...)
	}
	return r.AndStop()
}

// refuse removes the annotation by which the plugin has asked for something, and says why in a Warning event.
func refuse(annotation string, why step.Note, r *step.Result) {
	r.Annotate(annotation, "")
	r.Warn(why)
}
