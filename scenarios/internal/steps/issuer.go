package steps

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

func issuingSteps() []Step {
	return topic("TLS", false,
		step(`a new authority issues the Secrets? `+texts+` for cluster `+name+`(?: in the domain `+name+`)?`,
			`a new authority issues the Secrets "peer", "server" and "client" for cluster "demo"`, (*Scene).issueSecrets),
	)
}

// issueSecrets does what cert-manager does with an issuer of the kind CA. It shares no code with the operator's own.
func (s *Scene) issueSecrets(names, cluster, domain string) error {
	if domain == "" {
		domain = "cluster.local"
	}
	root, rootPEM, _, err := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "authority " + rand.Text()}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	if err != nil {
		return err
	}
	suffix := "." + s.namespace() + ".svc." + domain
	for _, name := range quoted(names) {
		_, certificate, key, err := issue(&x509.Certificate{
			DNSNames: []string{"*." + cluster + suffix, cluster + "-client" + suffix},
			KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		}, &root)
		if err != nil {
			return err
		}
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace(), Name: name}, Type: corev1.SecretTypeTLS}
		_, err = controllerutil.CreateOrUpdate(s.ctx, s.kube, secret, func() error {
			secret.Data = map[string][]byte{"tls.crt": certificate, "tls.key": key, "ca.crt": rootPEM}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func issue(template *x509.Certificate, by *tls.Certificate) (_ tls.Certificate, certificate, key []byte, _ error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, nil, nil, err
	}
	if by == nil {
		by = &tls.Certificate{Leaf: template, PrivateKey: private}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	der, signErr := x509.CreateCertificate(rand.Reader, template, by.Leaf, private.Public(), by.PrivateKey)
	keyDER, keyErr := x509.MarshalECPrivateKey(private)
	certificate, key = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER})
	pair, err := tls.X509KeyPair(certificate, key)
	return pair, certificate, key, errors.Join(signErr, keyErr, err)
}
