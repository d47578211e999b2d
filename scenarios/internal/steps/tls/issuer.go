package tls

import (
	"crypto/rand"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/pki"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
)

func issuingSteps() []step.Step {
	return step.Topic("TLS", false,
		step.New(`a new authority issues the Secrets? `+step.Texts+` for cluster `+step.Name+`(?: in the domain `+step.Name+`)?`,
			`a new authority issues the Secrets "peer", "server" and "client" for cluster "demo"`, issueSecrets),
	)
}

// issueSecrets creates or replaces TLS Secrets with certificates from a new CA, as cert-manager does with a CA issuer.
func issueSecrets(s *scene.Scene, names, cluster, domain string) error {
	if domain == "" {
		domain = "cluster.local"
	}
	issuer, err := pki.NewIssuer("authority " + rand.Text())
	if err != nil {
		return err
	}
	suffix := "." + s.Namespace() + ".svc." + domain
	for _, name := range step.Quoted(names) {
		leaf, err := issuer.Issue(name, "*."+cluster+suffix, cluster+"-client"+suffix)
		if err != nil {
			return err
		}
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace(), Name: name}, Type: corev1.SecretTypeTLS}
		_, err = controllerutil.CreateOrUpdate(s.Ctx, s.Kube, secret, func() error {
			secret.Data = map[string][]byte{"tls.crt": leaf.Cert, "tls.key": leaf.Key, "ca.crt": leaf.Issuer}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
