package tls

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
)

func tlsSteps() []step.Step {
	return append(step.Topic("TLS", true,
		step.New(`status gives the encryption as (None|Partial|Mutual)`, `status gives the encryption as Mutual`, encryptionReported),
		step.New(`every member refuses plain text, and a client with no certificate`, `every member refuses plain text, and a client with no certificate`, refusesUnauthenticated),
		step.New(`no member takes a client's certificate for a peer's`, `no member takes a client's certificate for a peer's`, refusesClientAsPeer),
		step.New(`the certificates are noted`, `the certificates are noted`, noteCertificates),
		step.New(`every member shows a new certificate of (the same|another) authority`, `every member shows a new certificate of another authority`, showsNewCertificate),
		step.New(`every member admits a client with the noted certificate`, `every member admits a client with the noted certificate`, admitsNotedClient),
		step.New(`the JSON gateway answers a client that shows `+step.Name, `the JSON gateway answers a client that shows "gateway.crt"`, gatewayAnswers),
		step.New(`the old authority is trusted by no one`, `the old authority is trusted by no one`, oldAuthorityIsGone),
		step.New(`no key has reached a log, an event or another object`, `no key has reached a log, an event or another object`, noKeyLeaked),
	), issuingSteps()...)
}

// requestVersion requests /version from a port of a pod, which etcd serves on every port to any client that it accepts.
// admitted reports whether etcd served it, and shown is the server's certificate. A nil config means plain text.
func requestVersion(s *scene.Scene, pod *corev1.Pod, port int, config *tls.Config) (admitted bool, shown *x509.Certificate, err error) {
	conn, err := s.World.Dial(s.Ctx, pod, port)
	if err != nil {
		return false, nil, err
	}
	defer conn.Close()
	if config != nil {
		config = config.Clone()
		config.NextProtos, config.VerifyConnection = nil, func(state tls.ConnectionState) error {
			shown = state.PeerCertificates[0]
			return nil
		}
		// Always send the certificate. By default Go's client withholds one from a CA that the server has not asked
		// for.
		if len(config.Certificates) > 0 {
			config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &config.Certificates[0], nil }
		}
		conn = tls.Client(conn, config)
	}
	_ = conn.SetDeadline(time.Now().Add(10 * time.Second))
	_, _ = io.WriteString(conn, "GET /version HTTP/1.0\r\n\r\n")
	answer, err := io.ReadAll(conn)
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return false, shown, err
	}
	return bytes.Contains(answer, []byte("etcdserver")), shown, nil
}

// eachTLSMember waits until check passes for every member. Each must first accept the certificate of the client Secret,
// so that a member which is down is not mistaken for one that refuses a client.
func eachTLSMember(s *scene.Scene, expected string, check func(pod *corev1.Pod, good *tls.Config, shown *x509.Certificate) error) error {
	return s.Eventually(expected, func() error {
		for _, name := range s.Cluster.WantedPods() {
			pod, podErr := s.Cluster.Pod(name)
			good, err := s.Cluster.ClientTLS(s.Ctx, name)
			if err = errors.Join(podErr, err); err != nil {
				return err
			}
			admitted, shown, err := requestVersion(s, pod, scene.ClientPort, good)
			if err != nil || !admitted {
				return errors.Join(err, fmt.Errorf("%s refuses the published certificate", name))
			}
			if err := check(pod, good, shown); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		return nil
	})
}

func refuses(s *scene.Scene, pod *corev1.Pod, port int, config *tls.Config, whom string) error {
	admitted, _, err := requestVersion(s, pod, port, config)
	return errors.Join(err, scene.Expect(!admitted, "port %d lets in %s", port, whom))
}

// insecureConfig returns a client configuration that accepts any server, so that only the server can make the handshake
// fail.
func insecureConfig(certificates ...tls.Certificate) *tls.Config {
	return &tls.Config{InsecureSkipVerify: true, Certificates: certificates}
}

func refusesUnauthenticated(s *scene.Scene) error {
	return eachTLSMember(s, "unauthenticated clients to be refused", func(pod *corev1.Pod, _ *tls.Config, _ *x509.Certificate) (err error) {
		for _, port := range []int{scene.ClientPort, scene.PeerPort} {
			err = errors.Join(err, refuses(s, pod, port, nil, "plain text"), refuses(s, pod, port, insecureConfig(), "a client with no certificate"))
		}
		return err
	})
}

func refusesClientAsPeer(s *scene.Scene) error {
	return eachTLSMember(s, "a client to be refused as a peer", func(pod *corev1.Pod, good *tls.Config, _ *x509.Certificate) error {
		return refuses(s, pod, scene.PeerPort, insecureConfig(good.Certificates...), "a client")
	})
}

func noteCertificates(s *scene.Scene) error {
	return eachTLSMember(s, "the certificates", func(_ *corev1.Pod, good *tls.Config, shown *x509.Certificate) error {
		*stateOf(s) = state{good, shown}
		return nil
	})
}

var errNotNoted = errors.New("no earlier step has noted the certificates")

func showsNewCertificate(s *scene.Scene, which string) error {
	if stateOf(s).server == nil {
		return errNotNoted
	}
	return eachTLSMember(s, "a new certificate of "+which+" authority", func(_ *corev1.Pod, _ *tls.Config, shown *x509.Certificate) error {
		same := bytes.Equal(shown.AuthorityKeyId, stateOf(s).server.AuthorityKeyId)
		return errors.Join(scene.Expect(!shown.Equal(stateOf(s).server), "it shows the old one"), scene.Expect(same == (which == "the same"), "it shows one of %s", shown.Issuer))
	})
}

func admitsNotedClient(s *scene.Scene) error {
	if stateOf(s).server == nil {
		return errNotNoted
	}
	return eachTLSMember(s, "the noted client to be admitted", func(pod *corev1.Pod, good *tls.Config, _ *x509.Certificate) error {
		old := stateOf(s).client.Clone()
		old.ServerName = good.ServerName
		admitted, _, err := requestVersion(s, pod, scene.ClientPort, old)
		return errors.Join(err, scene.Expect(admitted, "they do not trust each other"))
	})
}

func oldAuthorityIsGone(s *scene.Scene) error {
	if stateOf(s).server == nil {
		return errNotNoted
	}
	return eachTLSMember(s, "the old authority to be dropped", func(pod *corev1.Pod, good *tls.Config, _ *x509.Certificate) error {
		_, err := stateOf(s).server.Verify(x509.VerifyOptions{Roots: good.RootCAs})
		return errors.Join(scene.Expect(err != nil, "clients are still told to trust it"), refuses(s, pod, scene.ClientPort, insecureConfig(stateOf(s).client.Certificates...), "its clients"))
	})
}

func encryptionReported(s *scene.Scene, degree string) error {
	return s.Cluster.AwaitStatus("the encryption to be "+degree, func(c *v1alpha1.EtcdCluster) error {
		got := c.Status.TLS
		secure := degree == string(v1alpha1.EncryptionMutual)
		return scene.Expect(string(got.Encryption) == degree && (got.Warning == "") == secure && (!secure || got.NotAfter != nil && strings.HasPrefix(c.Status.Endpoint, "https:")), "%+v", got)
	})
}

// noKeyLeaked searches the logs, the events and the cluster's objects for each private key in the namespace's Secrets. It
// searches for a single line of the PEM, which would also match inside JSON.
func noKeyLeaked(s *scene.Scene) error {
	var secrets corev1.SecretList
	err := s.Kube.List(s.Ctx, &secrets, client.InNamespace(s.Cluster.Key.Namespace))
	public := s.World.OperatorLog(s.Ctx)
	lists := scene.OwnedLists()
	lists["Event"], lists["EtcdCluster"] = &corev1.EventList{}, &v1alpha1.EtcdClusterList{}
	for _, list := range lists {
		listErr := s.Kube.List(s.Ctx, list, client.InNamespace(s.Cluster.Key.Namespace))
		content, encodeErr := json.Marshal(list)
		public, err = append(public, content...), errors.Join(err, listErr, encodeErr)
	}
	for _, name := range s.Cluster.WantedPods() {
		log, logErr := s.Core.CoreV1().Pods(s.Cluster.Key.Namespace).GetLogs(name, &corev1.PodLogOptions{Container: "etcd"}).DoRaw(s.Ctx)
		public, err = append(public, log...), errors.Join(err, logErr)
	}
	keys := 0
	for _, secret := range secrets.Items {
		for name, value := range secret.Data {
			if lines := bytes.Split(value, []byte("\n")); strings.HasSuffix(name, ".key") && len(lines) > 2 {
				keys++
				err = errors.Join(err, scene.Expect(!bytes.Contains(public, lines[2]), "expected no key outside Secrets\nfound %s of %s", name, secret.Name))
			}
		}
	}
	return errors.Join(err, scene.Expect(keys > 0, "the namespace has no key"))
}
