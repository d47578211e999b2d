package decide

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

// defaultOverlap is the CRD's default, for a cluster that has never had spec.tls.
const defaultOverlap = time.Hour

// wantsTLS follows spec.tls. Without that, a cluster whose data exists keeps what it has, and any other gets TLS.
func (d *decider) wantsTLS() bool {
	spec := d.Cluster.Spec.TLS
	switch {
	case d.adoptedScheme() != "":
		// The members must find each other at the URLs in their data. The spec is reached in stages from there.
		return d.adoptedScheme() == "https"
	case spec != nil:
		return !spec.Refused()
	case d.record.Applied.Process.TLS != nil:
		return true
	}
	planWasDeleted := d.StatefulSet != nil && d.expectedHistory() != "" || d.any(func(m *member) bool { return m.probe.Running })
	return !d.founded() && d.migration == nil && !planWasDeleted
}

// adoptedScheme is that of data which has been taken up and has yet to serve, or empty.
func (d *decider) adoptedScheme() string {
	if d.record.Adopted == nil || !d.record.Adopting || d.record.ClusterID != "" {
		return ""
	}
	return d.record.Adopted.Scheme
}

// keepTLS turns TLS on or off by way of the mixed stage. While the members' listeners change, etcd's member list has
// both URLs of each, and peers try one after the other. So any pods may restart at any moment, and find each other.
func (d *decider) keepTLS() {
	shape, state := &d.record.Applied, &d.record.TLS
	if d.migration != nil {
		d.keepOldTLS()
		return
	}
	shape.TLSSpec = cmp.Or(d.Cluster.Spec.TLS, shape.TLSSpec)
	// A backup tool may be about to restore the Secrets too.
	if d.record.Size > 0 && d.awaitsClaims() {
		return
	}
	spec, on, process := d.tlsSpec(), d.wantsTLS(), &shape.Process
	if on && state.TurningOff {
		state.TurningOff, state.ClientsNotified = false, d.Now.UTC()
	}
	switch {
	case on && !d.keepCertificates(spec):
	case process.TLS == nil:
		d.dropSecrets()
	case !on && d.neverServed():
		process.TLS, *state = nil, render.TLSChange{RestartAll: d.founded()}
	case !on:
		d.turnTLSOff(spec)
	case process.TLS.Mixed:
		if d.advertise("http", "https") && d.overlapIsOver(spec, time.Time{}, d.loadSecret(), "plain text is turned off") {
			d.setMixed(false)
		}
		d.working.offer(reasonEncrypting, "Turning TLS on, which restarts each member twice%s", d.obstacle(d.where(d.votes)))
	default:
		d.advertise("https")
	}
	d.restartDistrustful()
}

func (d *decider) tlsSpec() v1alpha1.TLS {
	return *cmp.Or(d.record.Applied.TLSSpec, &v1alpha1.TLS{Overlap: &metav1.Duration{Duration: defaultOverlap}})
}

// turnTLSOff renews no certificate, so the clients' time ends before those in use expire.
func (d *decider) turnTLSOff(spec v1alpha1.TLS) {
	process, state := &d.record.Applied.Process, &d.record.TLS
	_, inUse, _ := d.names.ReadSecrets(d.Secrets)
	switch {
	case !process.TLS.Mixed:
		if d.advertise("http", "https") {
			d.setMixed(true)
		}
	case !state.TurningOff:
		if d.membersAreCurrent() {
			state.TurningOff, state.ClientsNotified = true, d.Now.UTC()
		}
	case d.overlapIsOver(spec, inUse.NotAfter().Add(-d.StallTimeout), "move to plain text", "TLS is turned off") && d.advertise("http"):
		process.TLS, *state = nil, render.TLSChange{}
	}
	d.working.offer(reasonEncrypting, "Turning TLS off, which restarts each member twice%s", d.obstacle(d.where(d.votes)))
}

func (d *decider) setMixed(mixed bool) {
	process := &d.record.Applied.Process
	process.TLS = &render.TLS{Mixed: mixed, Peers: process.TLS.Peers, Clients: process.TLS.Clients}
}

func (d *decider) loadSecret() string { return "load Secret " + d.names.ClientSecret() }

// neverServed is a cluster that needs no stages: a new one, or one that takes up data and has found no quorum yet.
func (d *decider) neverServed() bool {
	return d.record.ClusterID == "" && !d.quorate() && (d.record.Adopting || !d.founded())
}

// membersAreCurrent says whether every member runs the accepted process, and every pod that could start would.
func (d *decider) membersAreCurrent() bool {
	if !d.founded() || d.record.Size == 0 {
		return !d.any(func(m *member) bool { return m.pod != nil && !d.record.Applied.Process.Runs(m.pod) })
	}
	return d.othersSteady(nil) && !d.any(func(m *member) bool {
		return d.outdated(m) || m.ordinal < d.target() && !m.serving || m.peer != nil && render.TLSOf(m.pod) != nil && m.probe.Certificate == ""
	})
}

// advertise gives each member a peer URL of each of these schemes, and is true once all have them.
func (d *decider) advertise(schemes ...string) bool {
	if !d.known() || !d.membersAreCurrent() {
		return false
	}
	for _, m := range d.where(func(m *member) bool { return m.peer != nil }) {
		var urls []string
		for _, scheme := range schemes {
			urls = append(urls, d.names.PeerURL(scheme, m.name, d.record.Applied.Domain))
		}
		if !slices.Equal(slices.Sorted(strings.SplitSeq(m.peer.URL, ",")), urls) {
			d.working.offer(reasonEncrypting, "Changing the peer URLs of %s", m.name)
			d.do(action.SetPeerURLs{Via: action.Via(d.via.name), Member: m.name, ID: m.peer.ID, URLs: urls})
			return false
		}
	}
	return true
}

// restartDistrustful follows a change that could not wait for its stages, as when certificates have expired before the
// members trusted the next authority. No client can connect, and a member that restarts cannot join the rest, so they
// all go at once.
func (d *decider) restartDistrustful() {
	if !d.record.TLS.RestartAll || !d.setIsCurrent() {
		return
	}
	due := d.where(func(m *member) bool { return d.outdated(m) && !d.discards(m) && !m.nodeAway })
	for _, m := range due {
		d.restart(m)
	}
	d.record.TLS.RestartAll = len(due) > 0
}

// awaitsCertificates keeps a cluster that is meant to be encrypted from starting in plain text.
func (d *decider) awaitsCertificates() bool {
	return d.wantsTLS() && d.record.Applied.Process.TLS == nil && d.record.ClusterID == "" && d.plan.Token == ""
}

// dropSecrets waits until the cluster has served, since data that it takes up may need them.
func (d *decider) dropSecrets() {
	if d.record.ClusterID != "" && !d.any(func(m *member) bool { return m.pod != nil && render.TLSOf(m.pod) != nil }) && len(d.ownSecrets()) > 0 && d.setIsCurrent() {
		d.tearDown(d.ownSecrets())
	}
}

// ownSecrets ends with the client's, by which status remembers that there are any.
func (d *decider) ownSecrets() []client.Object {
	var own []client.Object
	for _, name := range []string{d.names.AuthoritySecret(), d.names.MemberSecret(), d.names.ClientSecret()} {
		own = appendIf(own, d.Secrets[name] != nil && d.names.Owns(d.Secrets[name]), d.Secrets[name])
	}
	return own
}

func (d *decider) tlsStatus() v1alpha1.TLSStatus {
	if d.record.Version == 0 {
		return d.Cluster.Status.TLS
	}
	process := d.record.Applied.Process
	some, all := process.TLS != nil, process.Scheme() == "https" || d.awaitsCertificates() || d.migratesWithTLS()
	for _, pod := range d.Pods {
		if d.migratesWithTLS() && render.IsLegacyPod(pod) {
			continue
		}
		t := render.TLSOf(pod)
		some, all = some || t != nil, all && t != nil && !t.Mixed
	}
	s := v1alpha1.TLSStatus{Encryption: v1alpha1.EncryptionMutual}
	if !all && some {
		s.Encryption, s.Warning = v1alpha1.EncryptionPartial, "Members still take plain text, from anyone who can reach them"
	} else if !all {
		s.Encryption, s.Warning = v1alpha1.EncryptionNone, "Traffic is not encrypted, and anyone who can reach the pods can read and write: set spec.tls.enabled to true"
	}
	if secret := d.Secrets[d.names.ClientSecret()]; secret != nil && d.names.Owns(secret) {
		s.ClientSecretName = secret.Name
	}
	if _, inUse, _ := d.names.ReadSecrets(d.Secrets); !inUse.NotAfter().IsZero() {
		s.NotAfter = new(metav1.NewTime(inUse.NotAfter()))
	}
	return s
}
