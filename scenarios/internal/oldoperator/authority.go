package oldoperator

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
)

var roles = []string{"peer", "server", "client"}

// Authority holds a cluster's certificates. It has thrown its own keys away, as many a user has.
type Authority struct{ leaves map[string]leaf }

// leaf is in PEM.
type leaf struct{ cert, key, issuer []byte }

// NewAuthority issues what each operator's manual asks for, and no more. For [CoreOS] each role has its own issuer.
func (c Cluster) NewAuthority() (*Authority, error) {
	inCluster := "*." + c.Key.Name + "." + c.Key.Namespace + ".svc"
	names := map[string][]string{
		// etcd looks a calling peer's address up, and finds its full name.
		"peer":   {c.Host("*"), inCluster + ".cluster.local"},
		"server": {c.Host("*"), c.Key.Name + "-client." + c.Key.Namespace + ".svc", "localhost"},
	}
	a := &Authority{leaves: map[string]leaf{}}
	var issuer *tls.Certificate
	var err error
	for _, role := range roles {
		if issuer == nil || c.API == CoreOS {
			if issuer, err = sign(&x509.Certificate{Subject: pkix.Name{CommonName: role + " issuer"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}, nil); err != nil {
				return nil, err
			}
		}
		issued, err := sign(&x509.Certificate{
			Subject: pkix.Name{CommonName: role}, DNSNames: names[role], KeyUsage: x509.KeyUsageDigitalSignature,
			ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		}, issuer)
		if err != nil {
			return nil, err
		}
		key, err := x509.MarshalPKCS8PrivateKey(issued.PrivateKey)
		if err != nil {
			return nil, err
		}
		a.leaves[role] = leaf{encode("CERTIFICATE", issued.Leaf.Raw), encode("PRIVATE KEY", key), encode("CERTIFICATE", issuer.Leaf.Raw)}
	}
	return a, nil
}

// ClientTLS is what an application was given before the migration.
func (a *Authority) ClientTLS(host string) (*tls.Config, error) {
	pair, err := tls.X509KeyPair(a.leaves["client"].cert, a.leaves["client"].key)
	config := &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: x509.NewCertPool(), ServerName: host, NextProtos: []string{"h2"}}
	config.RootCAs.AppendCertsFromPEM(a.leaves["server"].issuer)
	return config, err
}

func encode(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

// sign has a certificate with no issuer sign itself.
func sign(template *x509.Certificate, issuer *tls.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	der, signErr := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	parsed, err := x509.ParseCertificate(der)
	return &tls.Certificate{Leaf: parsed, PrivateKey: key}, errors.Join(signErr, err)
}

// mountSecret gives etcd the Secret of the role peer or server, and returns the flags that name its files.
func mountSecret(pod *corev1.PodSpec, role, secret, cert, key, authority string) []string {
	dir, prefix := "/etc/etcdtls/member/"+role+"-tls", map[string]string{"peer": "--peer-", "server": "--"}[role]
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: role + "-tls", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret}}})
	pod.Containers[0].VolumeMounts = append(pod.Containers[0].VolumeMounts, corev1.VolumeMount{Name: role + "-tls", MountPath: dir})
	return []string{
		prefix + "client-cert-auth=true", prefix + "trusted-ca-file=" + dir + "/" + authority,
		prefix + "cert-file=" + dir + "/" + cert, prefix + "key-file=" + dir + "/" + key,
	}
}
