package survey

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/certs"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/legacy"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/objects"
)

// The old members trust only the CAs that they were started with, so the new EtcdCluster takes over their Secrets as
// spec.tls.secrets.

const restoreInstead = "take a snapshot, and restore it into the converted cluster"

// domainPattern finds the DNS domain in a member's URL. The CoreOS operator leaves it out.
var domainPattern = regexp.MustCompile(`\.svc\.([^:/,]+)`)

// transport describes the TLS setup of a pod's etcd.
type transport struct {
	secure, plain bool
	domain        string
	peer, server  secretFile
	// clients is the file with the CAs against which etcd verifies client certificates.
	clients secretFile
}

// secretFile is one key of a Secret. The zero value is a file that does not come from a Secret.
type secretFile struct{ name, key string }

func mountedFile(pod *corev1.Pod, file string) secretFile {
	for _, mount := range etcdContainer(pod).VolumeMounts {
		for _, volume := range pod.Spec.Volumes {
			if volume.Name == mount.Name && volume.Secret != nil && path.Dir(file) == path.Clean(mount.MountPath) {
				return secretFile{volume.Secret.SecretName, path.Base(file)}
			}
		}
	}
	return secretFile{}
}

func transportOf(ctx context.Context, m *objects.Pair, pod *corev1.Pod) (t transport, err error) {
	read := func(flag string) string {
		value, readErr := setting(ctx, m, etcdContainer(pod), flag)
		err = cmp.Or(err, readErr)
		return value
	}
	urls := read("listen-client-urls") + "," + read("listen-peer-urls")
	if !strings.Contains(urls, "https://") {
		return transport{plain: true}, err
	}
	t = transport{secure: true, plain: strings.Contains(urls, "http://")}
	if found := domainPattern.FindStringSubmatch(read("initial-advertise-peer-urls")); found != nil {
		t.domain = found[1]
	}
	t.peer, t.server, t.clients = mountedFile(pod, read("peer-cert-file")), mountedFile(pod, read("cert-file")), mountedFile(pod, read("trusted-ca-file"))
	return t, err
}

// checkTLS finds out whether the old members use TLS, and with which Secrets. It returns false if there is no way to
// connect to them.
func checkTLS(ctx context.Context, m *objects.Pair, s *Survey) (ok bool, err error) {
	var t transport
	for i, member := range s.members {
		before := t
		if t, err = transportOf(ctx, m, member.Pod); err != nil {
			return false, err
		}
		if i > 0 && t != before {
			s.Block("Pods %s and %s differ in their TLS: let the old operator finish its change", s.members[i-1].Pod.Name, member.Pod.Name)
			return false, nil
		}
	}
	switch {
	case !t.secure:
		return true, nil
	case t.plain:
		s.Block("The members speak both TLS and plain text, and Holdfast's speak one of them to peers and clients alike: %s", restoreInstead)
		return false, nil
	case t.peer.name == "" || t.server.name == "":
		s.Block("The members speak TLS with certificates that no Secret is mounted for, so Holdfast's cannot show the same: %s", restoreInstead)
		return false, nil
	}
	operators, _, _ := unstructured.NestedString(m.Old.Object, "spec", "TLS", "static", "operatorSecret")
	s.Migration.Domain = t.domain
	s.Migration.TLS = &v1alpha1.TLSSecrets{Peer: t.peer.name, Server: t.server.name, Client: cmp.Or(m.ClientSecretName, operators, m.Name+"-client-tls")}
	return checkCertificates(ctx, m, s, t)
}

func checkCertificates(ctx context.Context, m *objects.Pair, s *Survey, t transport) (ok bool, err error) {
	names := *s.Migration.TLS
	given, err := readCertificates(ctx, m, names)
	if err != nil {
		return false, err
	}
	hosts := []string{m.Host(m.Pod(render.MaxMembers-1), t.domain)}
	ok = true
	check := func(name string, secret certs.Given, remedy string, hosts []string, uses ...x509.ExtKeyUsage) {
		if secret == nil {
			ok = false
			s.Block("Secret %s does not exist: %s", name, remedy)
		} else if err := secret.Check(time.Now(), hosts, uses...); err != nil {
			ok = false
			s.Block("Secret %s cannot serve Holdfast's members, since %v: %s", name, err, remedy)
		}
	}
	const reissue = "have the same authority issue one that can"
	check(names.Peer, given.peer, reissue, hosts, x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth)
	check(names.Server, given.server, reissue, hosts, x509.ExtKeyUsageServerAuth)
	check(names.Client, given.client, "name one with a client's certificate in --client-secret", nil, x509.ExtKeyUsageClientAuth)
	admitted, err := secretData(ctx, m, t.clients.name)
	if ours := given.client.Bundle(); ok && (t.clients.name == "" || ours.With(certs.NewBundle(admitted[t.clients.key])) != ours) {
		s.note("Holdfast's members admit only clients with a certificate of an authority in Secret %s, and the old ones admit others too: give every client one first", names.Client)
	}
	if m.From.InPlace() {
		s.note("the copy keeps the old certificates, which Holdfast does not renew. Remove tls.secrets after `finish`, and the operator changes to an authority of its own, in stages")
	}
	return ok, err
}

// certificates are the contents of the three Secrets, in cert-manager's layout. That of a missing one is nil.
type certificates struct{ peer, server, client certs.Given }

func readCertificates(ctx context.Context, m *objects.Pair, names v1alpha1.TLSSecrets) (c certificates, err error) {
	peer, peerErr := secretData(ctx, m, names.Peer)
	server, serverErr := secretData(ctx, m, names.Server)
	client, clientErr := secretData(ctx, m, names.Client)
	c.peer, c.server, c.client = legacy.ToCertManagerLayout(peer, server, client)
	return c, cmp.Or(peerErr, serverErr, clientErr)
}

// forClient returns the client's certificate and key, together with the CA that issued the server's certificate.
func (c certificates) forClient() map[string][]byte {
	return map[string][]byte{"tls.crt": c.client["tls.crt"], "tls.key": c.client["tls.key"], "ca.crt": c.server["ca.crt"]}
}

func secretData(ctx context.Context, m *objects.Pair, name string) (map[string][]byte, error) {
	if name == "" {
		return nil, nil
	}
	secret, err := kube.Find[corev1.Secret](ctx, m.Client, m.Namespace, name)
	if err != nil {
		return nil, fmt.Errorf("reading Secret %s: %w", name, err)
	} else if secret == nil {
		return nil, nil
	}
	return secret.Data, nil
}
