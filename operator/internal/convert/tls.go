package convert

import (
	"strings"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
)

// Any sign of TLS in the old object gives spec.tls, so that no conversion ends in plain text.

func (c *conversion) issueCertificates(field string) {
	if c.out.Spec.TLS == nil {
		c.out.Spec.TLS = &v1alpha1.TLS{}
		c.remark(field, "the cluster gets mutual TLS from an authority that the operator keeps: give clients the Secret that status.tls.clientSecretName names")
	}
}

// providedTLS reads the tls of operator.etcd.io.
func (c *conversion) providedTLS(f fields) {
	c.issueCertificates(f.path)
	const own = "to keep your issuer, have it write Secrets, and name them in spec.tls.secrets"
	if provider := take[string](f, "provider"); provider != "" && provider != "auto" {
		c.lose(f.at("provider"), "Holdfast does not ask %q for certificates: %s", clip(provider), own)
	}
	f.within("providerCfg", func(f fields) {
		f.drop("autoCfg", "the operator chooses the names in its certificates, and spec.tls.validity sets their life")
		f.drop("certManagerCfg", own)
	})
}

// staticTLS reads the TLS of the CoreOS operator.
func (c *conversion) staticTLS(f fields) {
	var secrets v1alpha1.TLSSecrets
	f.within("static", func(f fields) {
		f.within("member", func(f fields) {
			secrets.Peer, secrets.Server = take[string](f, "peerSecret"), take[string](f, "serverSecret")
		})
		secrets.Client = take[string](f, "operatorSecret")
	})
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

// isTLSFlag says whether one of etcd's flags turns TLS on, or names its files.
func isTLSFlag(name, value string) bool {
	switch strings.TrimPrefix(name, "peer-") {
	case "cert-file", "key-file", "ca-file", "trusted-ca-file", "client-cert-file", "client-key-file", "crl-file", "client-crl-file":
		return true
	case "auto-tls", "client-cert-auth":
		return value != "false"
	}
	return strings.Contains(value, "https://") && ownedFlag.MatchString(name)
}
