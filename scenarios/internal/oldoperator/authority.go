package oldoperator

import (
	"crypto/tls"
	"crypto/x509"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/pki"
)

var roles = []string{"peer", "server", "client"}

// Authority holds a cluster's certificates. It does not keep the private keys of their CAs, since many users no longer
// have those either.
type Authority struct{ leaves map[string]pki.Leaf }

// NewAuthority issues the certificates that the older operator's manual asks for, and no more. For [CoreOS], the peer,
// server and client certificates each have their own CA.
func (c Cluster) NewAuthority() (*Authority, error) {
	inCluster := "*." + c.Key.Name + "." + c.Key.Namespace + ".svc"
	names := map[string][]string{
		// The peer certificate also needs the fully qualified name, which etcd gets from a reverse lookup of a peer's
		// IP.
		"peer":   {c.Host("*"), inCluster + ".cluster.local"},
		"server": {c.Host("*"), c.Key.Name + "-client." + c.Key.Namespace + ".svc", "localhost"},
	}
	a := &Authority{leaves: map[string]pki.Leaf{}}
	var issuer pki.Issuer
	var err error
	for i, role := range roles {
		if i == 0 || c.API == CoreOS {
			if issuer, err = pki.NewIssuer(role + " issuer"); err != nil {
				return nil, err
			}
		}
		if a.leaves[role], err = issuer.Issue(role, names[role]...); err != nil {
			return nil, err
		}
	}
	return a, nil
}

// ClientTLS returns the TLS configuration that an application was given before the migration.
func (a *Authority) ClientTLS(host string) (*tls.Config, error) {
	pair, err := tls.X509KeyPair(a.leaves["client"].Cert, a.leaves["client"].Key)
	config := &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: x509.NewCertPool(), ServerName: host, NextProtos: []string{"h2"}}
	config.RootCAs.AppendCertsFromPEM(a.leaves["server"].Issuer)
	return config, err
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
