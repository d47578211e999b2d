package convert

import (
	"strings"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
)

// The converted cluster has TLS on if the old members used it, and off if they did not. So no conversion opens a
// cluster to clients that have no certificate, and none shuts its clients out.

// plainUnlessSecured turns TLS off unless something has turned it on, since a new cluster with no spec.tls would get
// TLS. It must be the last step of a conversion.
func (c *conversion) plainUnlessSecured() {
	if c.out.Spec.TLS == nil {
		c.out.Spec.TLS = &v1alpha1.TLS{Enabled: new(false)}
	}
}

func (c *conversion) issueCertificates(field string) {
	if c.out.Spec.TLS == nil {
		c.out.Spec.TLS = &v1alpha1.TLS{}
		c.remark(field, "the cluster gets mutual TLS from an authority that the operator keeps: give clients the Secret that status.tls.clientSecretName names")
	}
}

// providedTLS reports the tls field of operator.etcd.io as lost. That operator's releases issue certificates, but never
// give them to etcd.
func (c *conversion) providedTLS(f fields) {
	clear(f.left)
	c.lose(f.path, "the old operator's releases speak plain text whatever this says: for mutual TLS, set tls.enabled to true, and give clients the Secret that status.tls.clientSecretName names")
}

// staticTLS converts the CoreOS operator's TLS field, which names three Secrets.
func (c *conversion) staticTLS(f fields) {
	var secrets v1alpha1.TLSSecrets
	var asked bool
	f.within("static", func(f fields) {
		f.within("member", func(f fields) {
			secrets.Peer, secrets.Server = take[string](f, "peerSecret"), take[string](f, "serverSecret")
			asked = len(f.left) > 0
		})
		secrets.Client = take[string](f, "operatorSecret")
		// Early releases had other names for the Secrets.
		asked = asked || len(f.left) > 0
	})
	if !asked && len(f.left) == 0 && secrets == (v1alpha1.TLSSecrets{}) {
		return
	}
	complete := secrets.Peer != "" && secrets.Server != "" && secrets.Client != ""
	for _, s := range []struct{ field, name string }{
		{"static.member.peerSecret", secrets.Peer},
		{"static.member.serverSecret", secrets.Server},
		{"static.operatorSecret", secrets.Client},
	} {
		if !complete && s.name != "" {
			c.lose(f.at(s.field), "spec.tls.secrets takes a Secret for each of peer, server and client, and not all three are given")
		}
	}
	if !complete {
		c.issueCertificates(f.path)
		return
	}
	c.remark(f.path, "the Secrets are used as they are. For a cluster that is not migrated live, the peer and server certificates must also cover *.NAME.NAMESPACE.svc.DOMAIN")
	c.out.Spec.TLS = &v1alpha1.TLS{Secrets: &secrets}
}

// isTLSFlag says whether one of etcd's flags names its certificates, or says how it checks those of others.
func isTLSFlag(name string) bool {
	switch strings.TrimPrefix(name, "peer-") {
	case "cert-file", "key-file", "ca-file", "trusted-ca-file", "client-cert-file", "client-key-file", "auto-tls", "client-cert-auth", "crl-file", "client-crl-file":
		return true
	}
	return false
}

// turnsTLSOn says whether a flag gives the members an https URL. Only that turns TLS on, since etcd uses no certificate
// for an http URL.
func turnsTLSOn(name, value string) bool {
	ofMembers := strings.HasSuffix(name, "-client-urls") || strings.HasSuffix(name, "-peer-urls")
	return ofMembers && strings.Contains(value, "https://")
}
