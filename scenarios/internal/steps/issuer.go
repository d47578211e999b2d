package steps

import (
	"crypto/rand"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/pki"
)

func issuingSteps() []Step {
	return topic("TLS", false,
		step(`a new authority issues the Secrets? `+texts+` for cluster `+name+`(?: in the domain `+name+`)?`,
			`a new authority issues the Secrets "peer", "server" and "client" for cluster "demo"`, (*Scene).issueSecrets),
	)
}

// issueSecrets does what cert-manager does with an issuer of the kind CA.
func (s *Scene) issueSecrets(names, cluster, domain string) error {
	if domain == "" {
		domain = "cluster.local"
	}
	issuer, err := pki.NewIssuer("authority " + rand.Text())
	if err != nil {
		return err
	}
	suffix := "." + s.namespace() + ".svc." + domain
	for _, name := range quoted(names) {
		leaf, err := issuer.Issue(name, "*."+cluster+suffix, cluster+"-client"+suffix)
		if err != nil {
			return err
		}
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace(), Name: name}, Type: corev1.SecretTypeTLS}
		_, err = controllerutil.CreateOrUpdate(s.ctx, s.kube, secret, func() error {
			secret.Data = map[string][]byte{"tls.crt": leaf.Cert, "tls.key": leaf.Key, "ca.crt": leaf.Issuer}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
