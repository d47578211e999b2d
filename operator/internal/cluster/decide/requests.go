package decide

import (
	"strings"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

// replacing says whether the user has asked to give up this very claim or, where there is none, this very pod.
func (d *decider) replacing(m *member) bool {
	request := d.Cluster.Annotations[protocol.AnnotationReplace]
	return m.claim != nil && request == m.name+"/"+string(m.claim.UID) || m.pod != nil && request == m.name+"/"+string(m.pod.UID)
}

// replaceOnRequest removes the member first: only then is it safe to force out a pod that may still be running.
func (d *decider) replaceOnRequest() bool {
	m := d.first(d.replacing)
	if m == nil {
		delete(d.object.Annotations, protocol.AnnotationReplace)
		return false
	}
	if m.peer != nil && m.probe.Running && d.awaitsComparison() {
		return true
	}
	if m.peer != nil && !d.removable(m) {
		d.refuse(protocol.AnnotationReplace, notef("ReplaceRefused", "Member %s was not replaced, since the others would have no quorum without it", m.name))
		return false
	}
	if d.outvotesCorruption(m) {
		d.refuse(protocol.AnnotationReplace, notef("ReplaceRefused", "Member %s was not replaced, since it holds the majority's data and another member does not", m.name))
		return false
	}
	d.working.offer(reasonRepairing, "Replacing member %s, as asked", m.name)
	if m.peer != nil {
		return d.remove(m, "its replacement was asked for")
	}
	var actions []action.Action
	if m.claim != nil && m.claim.DeletionTimestamp == nil {
		actions = append(actions, action.Delete{Object: m.claim})
	}
	// A pod that no node has taken does not hold its claim, and gets the next one.
	if m.pod != nil && m.nodeAway || m.present() && (m.claim == nil || len(actions) > 0 || m.pod.Spec.NodeName != "") {
		actions = append(actions, action.Delete{Object: m.pod, AnyVersion: true, Force: m.nodeAway})
	}
	if len(actions) > 0 {
		d.announce(notef("VolumeReplaced", "Gave up the pod and the volume of %s, as asked", m.name), actions...)
	}
	return true
}

func (d *decider) refuse(request string, why note) {
	delete(d.object.Annotations, request)
	d.out.Chains = append(d.out.Chains, action.Chain{Warning: true, Reason: why.reason, Message: why.message})
}

func (d *decider) recovering() bool {
	for _, seat := range d.plan.Assignments {
		if seat.Authorization != nil && seat.Authorization.Kind == protocol.Recover {
			return true
		}
	}
	return false
}

// recoverOnRequest stops the members so that their files can be read, and then rebuilds from the one that is named.
func (d *decider) recoverOnRequest() {
	request := d.Cluster.Annotations[protocol.AnnotationRecover]
	d.plan.KeepStopped = false
	refuse := func(why string) {
		d.refuse(protocol.AnnotationRecover, notef("RecoveryRefused", "The cluster was not recovered: %s", why))
	}
	switch {
	case request == "":
	case request != protocol.RecoverInspect && !d.stored.KeepStopped:
		delete(d.object.Annotations, protocol.AnnotationRecover)
	case d.quorate():
		refuse("it has quorum")
	case d.plan.Token == "" || d.record.Size == 0:
		refuse("it is paused, or was never founded")
	case d.any(func(m *member) bool { return m.pod != nil && render.Temporary(m.pod) }):
		refuse("its data goes with its pods, and would not survive their stop")
	default:
		d.holdMembers()
		d.grantRecovery(request)
	}
	if d.plan.KeepStopped {
		d.working = notef(reasonRecovering, "The members are stopped for a recovery: finish `kubectl holdfast recover %s`, or remove the annotation %s", d.names.Name, protocol.AnnotationRecover)
	} else if d.recovering() {
		d.working = notef(reasonRecovering, "Rebuilding the cluster from one volume%s", d.obstacle(d.where(d.seated)))
	}
}

func (d *decider) holdMembers() {
	d.plan.KeepStopped = true
	for _, m := range d.members {
		crashed := m.lastExit() != nil && m.container().State.Running == nil
		// An etcd without quorum may not answer at all, so every pod that does not report is stopped once.
		if m.present() && !m.nodeAway && m.report.State == "" && (m.probe.Running || crashed || !d.stored.KeepStopped) {
			d.do(action.Delete{Object: m.pod, AnyVersion: true})
		}
	}
}

// grantRecovery begins a new history, so that no other volume of the old one can run again.
func (d *decider) grantRecovery(request string) {
	name, volume, _ := strings.Cut(request, "/")
	m := d.first(func(m *member) bool { return m.name == name && m.report.Volume == volume && m.report.Log != nil })
	if m == nil || d.any(func(m *member) bool { return m.probe.Running }) {
		return
	}
	d.plan.KeepStopped, d.plan.Token = false, protocol.Digest(d.plan.Token, volume)
	d.plan.Assignments = map[string]protocol.Assignment{name: {Volume: volume, Authorization: &protocol.Authorization{Kind: protocol.Recover, Since: d.Now.UTC()}}}
	d.record.Adopting = false
	delete(d.object.Annotations, protocol.AnnotationRecover)
	d.announce(notef("Recovered", "Rebuilding the cluster from the volume of %s, as asked", name))
}
