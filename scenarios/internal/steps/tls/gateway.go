package tls

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps/data"
)

// gatewayAnswers logs in at each member's JSON gateway with the named certificate of the client Secret. The error
// response "authentication is not enabled" also counts as success, since it shows that the gateway reached etcd.
func gatewayAnswers(s *scene.Scene, file string) error {
	return eachTLSMember(s, "the JSON gateway to answer", func(pod *corev1.Pod, good *tls.Config, _ *x509.Certificate) error {
		cluster, _ := s.Cluster.Record.Latest()
		var secret corev1.Secret
		if err := s.Kube.Get(s.Ctx, client.ObjectKey{Namespace: pod.Namespace, Name: cluster.Status.TLS.ClientSecretName}, &secret); err != nil {
			return err
		}
		pair, err := tls.X509KeyPair(secret.Data[file], secret.Data[strings.TrimSuffix(file, ".crt")+".key"])
		if err != nil {
			return err
		}
		config := good.Clone()
		config.Certificates, config.NextProtos = []tls.Certificate{pair}, nil
		transport := &http.Transport{TLSClientConfig: config, DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return s.World.Dial(ctx, pod, scene.ClientPort)
		}}
		login := strings.NewReader(fmt.Sprintf(`{"name": "root", "password": %q}`, data.RootPassword))
		request, err := http.NewRequestWithContext(s.Ctx, http.MethodPost, "https://"+config.ServerName+"/v3/auth/authenticate", login)
		if err != nil {
			return err
		}
		response, err := transport.RoundTrip(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return errors.Join(err, scene.Expect(response.StatusCode == http.StatusOK || strings.Contains(string(body), "authentication is not enabled"), "%s", body))
	})
}
