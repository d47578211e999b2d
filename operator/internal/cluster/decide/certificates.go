package decide

import (
	"cmp"
	"crypto/x509"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/certs"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/legacy"
)

const defaultValidity = 90 * 24 * time.Hour

// keepCertificates changes an authority in three stages, each seen through before the next: everyone trusts both, the
// members show new certificates, and the old authority is dropped. etcd reads certificates at each handshake but
// authorities only at its start, so a renewal restarts nothing, and a change of authority restarts each member twice.
// It is true once the cluster has the wanted certificates and no other authority.
func (d *decider) keepCertificates(spec v1alpha1.TLS) bool {
	want, ok := d.wantedCertificates(spec)
	if !ok {
		return false
	}
	process, state := &d.record.Applied.Process, &d.record.TLS
	_, inUse, servers := d.names.ReadSecrets(d.Secrets)
	if process.TLS == nil {
		d.working.offer(reasonRotating, "Issuing the certificates")
		if d.install(want.Leaves, want.Servers) {
			process.TLS = &render.TLS{Mixed: !d.neverServed(), Peers: want.Peers, Clients: want.Clients}
			*state = render.TLSChange{ClientsNotified: d.Now.UTC(), RestartAll: d.neverServed() && d.founded()}
		}
		return false
	}
	have := certs.Trust{Peers: process.TLS.Peers, Clients: process.TLS.Clients, Servers: servers}
	both, expiry := have.With(want.Trust), inUse.NotAfter()
	// With no Secret, or none that is valid, there is nothing left to be careful of.
	lapsed := d.Now.After(expiry)
	if distrusted := both.Peers != have.Peers || both.Clients != have.Clients; distrusted || both.Servers != have.Servers && !lapsed {
		if lapsed {
			both = want.Trust
		}
		process.TLS = &render.TLS{Mixed: process.TLS.Mixed, Peers: both.Peers, Clients: both.Clients}
		state.TrustsBoth, state.ClientsNotified = true, d.Now.UTC()
	}
	switch {
	case !inUse.Equal(want.Leaves) && (!state.TrustsBoth || lapsed):
		state.RestartAll = state.RestartAll || state.TrustsBoth
		d.install(want.Leaves, both.Servers)
	case !d.install(inUse, both.Servers):
	case state.TrustsBoth && !state.RestartAll && !d.membersAreCurrent():
		d.working.offer(reasonRotating, "Restarting members one at a time, so that they trust the new authority beside the old")
	case state.TrustsBoth:
		if inUse.Equal(want.Leaves) || d.overlapIsOver(spec, expiry.Add(-d.StallTimeout), d.loadSecret(), "the members show certificates of the new authority") {
			state.TrustsBoth, state.ClientsNotified = false, d.Now.UTC()
		}
	case !d.certificatesHaveArrived(inUse.Server.Fingerprint()):
	case both == want.Trust:
		return true
	case d.membersAreCurrent() && d.overlapIsOver(spec, time.Time{}, d.loadSecret(), "the old authority is dropped"):
		if d.install(inUse, want.Servers) {
			process.TLS = &render.TLS{Mixed: process.TLS.Mixed, Peers: want.Peers, Clients: want.Clients}
		}
	}
	d.working.offer(reasonRotating, "Changing the certificates")
	return false
}

// wantedCertificates is false while there are none to be had.
func (d *decider) wantedCertificates(spec v1alpha1.TLS) (certs.Material, bool) {
	if spec.Secrets != nil {
		return d.givenCertificates(*spec.Secrets)
	}
	validity := cmp.Or(spec.Validity, &metav1.Duration{Duration: defaultValidity}).Duration
	request := d.names.CertificateRequest(d.record.Applied.Domain, d.Now, validity)
	authorities, inUse, _ := d.names.ReadSecrets(d.Secrets)
	var want certs.Material
	var renewal time.Time
	var err error
	if !authorities.Due(request) {
		if want, renewal, err = authorities.Issue(request, inUse); err == nil {
			d.wakeAt(renewal)
			return want, true
		}
	} else if authorities, err = certs.NewAuthorities(request); err == nil {
		d.keepSecret(d.names.NewAuthoritySecret(authorities))
		d.working.offer(reasonRotating, "Making the certificate authorities")
		return want, false
	}
	d.held.offer(reasonCertificates, "No certificate could be issued (%v): delete Secret %s to have new authorities made", err, d.names.AuthoritySecret())
	return want, false
}

func (d *decider) givenCertificates(names v1alpha1.TLSSecrets) (certs.Material, bool) {
	var hosts []string
	for _, m := range d.members[:max(3, d.replicas(), d.wantedSize())] {
		hosts = append(hosts, d.names.Host(m.name, d.record.Applied.Domain))
	}
	ok := true
	peerData, serverData, clientData := legacy.ToCertManagerLayout(d.SecretData(names.Peer), d.SecretData(names.Server), d.SecretData(names.Client))
	read := func(role, name string, data certs.Given, hosts []string, uses ...x509.ExtKeyUsage) certs.Given {
		problem := "it does not exist"
		if d.Secrets[name] != nil {
			err := data.Check(d.Now, hosts, uses...)
			if err == nil {
				return data
			}
			problem = err.Error()
		}
		ok = false
		d.held.offer(reasonCertificates, "Secret %s, of tls.secrets.%s, cannot be used, since %s: mend it. Any certificates that are in use stay until then", name, role, problem)
		return nil
	}
	peer := read("peer", names.Peer, peerData, hosts, x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth)
	server := read("server", names.Server, serverData, hosts, x509.ExtKeyUsageServerAuth)
	client := read("client", names.Client, clientData, nil, x509.ExtKeyUsageClientAuth)
	if ok && d.needsGateway() && !server.Pair().Admitted(client.Bundle(), d.Now) {
		ok = false
		d.held.offer(reasonCertificates, "Secret %s, of tls.secrets.server, cannot be used, since etcd's JSON gateway calls etcd with it: give it the usage client auth and an authority that Secret %s has in ca.crt, or add %s to etcdOptions. Any certificates that are in use stay until then", names.Server, names.Client, noGateway)
	}
	return certs.Material{
		Leaves: certs.Leaves{Peer: peer.Pair(), PeerClient: peer.Pair(), Server: server.Pair(), Client: client.Pair()},
		Trust:  certs.Trust{Peers: peer.Bundle(), Clients: client.Bundle(), Servers: server.Bundle()},
	}, ok
}

const noGateway = "--enable-grpc-gateway=false"

// needsGateway is false for members that already run without one, so that their certificates can still be renewed.
func (d *decider) needsGateway() bool {
	if d.migration != nil || slices.Contains(d.Cluster.Spec.EtcdOptions, noGateway) {
		return false
	}
	_, inUse, _ := d.names.ReadSecrets(d.Secrets)
	have := d.record.Applied.Process.TLS
	return have == nil || inUse.Server.Admitted(have.Clients, d.Now)
}

// install is true if both Secrets are as given already.
func (d *decider) install(leaves certs.Leaves, servers certs.Bundle) bool {
	clients := d.keepSecret(d.names.NewClientSecret(leaves, servers))
	return d.keepSecret(d.names.NewMemberSecret(leaves)) && clients
}

// keepSecret is true if the Secret is as wanted already.
func (d *decider) keepSecret(want *corev1.Secret) bool {
	switch have := d.Secrets[want.Name]; {
	case have == nil:
		d.announce(notef("SecretCreated", "Created Secret %s", want.Name), action.Create{Object: want})
	case !d.names.Owns(have):
		d.held.offer(reasonNameTaken, "Secret %s exists and is not this cluster's: delete it, or give the cluster another name", want.Name)
	case maps.EqualFunc(have.Data, want.Data, slices.Equal):
		return true
	default:
		next := have.DeepCopy()
		next.Data = want.Data
		d.announce(notef("SecretRenewed", "Wrote new certificates to Secret %s", want.Name), action.Update{Object: next})
	}
	return false
}

// certificatesHaveArrived prods the kubelet of each member that still shows another certificate than its Secret has.
func (d *decider) certificatesHaveArrived(server string) bool {
	late := d.where(func(m *member) bool {
		return m.present() && render.TLSOf(m.pod) != nil && m.probe.Certificate != "" && m.probe.Certificate != server
	})
	for _, m := range late {
		d.refreshNowAndThen(m)
	}
	return len(late) == 0
}

// overlapIsOver gives clients their time, unless the deadline comes first.
func (d *decider) overlapIsOver(spec v1alpha1.TLS, deadline time.Time, task, then string) bool {
	end := d.record.TLS.ClientsNotified.Add(cmp.Or(spec.Overlap, &metav1.Duration{}).Duration)
	if !deadline.IsZero() && deadline.Before(end) {
		end = deadline
	}
	if d.Now.Before(end) {
		d.wakeAt(end)
		d.working.offer(reasonOverlap, "Clients have until %s to %s. Then %s. Lower tls.overlap to go on sooner", end.UTC().Format(time.RFC3339), task, then)
	}
	return !d.Now.Before(end)
}
