package sim

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/holdfast-etcd/holdfast/sim/internal/certs"
	"github.com/holdfast-etcd/holdfast/sim/internal/manifest"
)

// WebhookServing says how to run the server behind [Options.WebhookPaths]. Its
// fields are those of controller-runtime's webhook.Options.
type WebhookServing struct {
	Host string
	Port int
	// CertDir holds tls.crt and tls.key.
	CertDir string
}

// WebhookServing returns the address and certificate with which the simulator expects the webhook server to run. It is
// the zero value unless [Options.WebhookPaths] is set.
func (c *Cluster) WebhookServing() WebhookServing { return c.webhooks }

func (c *Cluster) installWebhooks(ctx context.Context) error {
	configurations, err := manifest.Load(c.opts.WebhookPaths, "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
	if err != nil {
		return fmt.Errorf("Options.WebhookPaths: %w", err)
	}
	if len(configurations) == 0 {
		return nil
	}
	ca, err := c.webhooks.prepare(filepath.Join(c.opts.Dir, "webhook"))
	if err != nil {
		return err
	}
	for _, configuration := range configurations {
		hooks, _ := configuration.Object["webhooks"].([]any)
		for _, hook := range hooks {
			// A malformed webhook is left unchanged, so that the API server's validation reports it.
			if hook, ok := hook.(map[string]any); ok {
				c.webhooks.redirect(hook, ca)
			}
		}
	}
	return c.connection.apply(ctx, configurations)
}

// redirect points a webhook that names a Service at the local server.
func (s *WebhookServing) redirect(hook map[string]any, ca []byte) {
	if service, ok, _ := unstructured.NestedMap(hook, "clientConfig", "service"); ok {
		path, _ := service["path"].(string)
		hook["clientConfig"] = map[string]any{
			"url":      fmt.Sprintf("https://%s:%d/%s", s.Host, s.Port, strings.TrimPrefix(path, "/")),
			"caBundle": ca,
		}
	}
}

// prepare picks a free port, and writes a certificate for it into dir.
func (s *WebhookServing) prepare(dir string) (ca []byte, err error) {
	pair, err := certs.ForLoopback()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	*s = WebhookServing{Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port, CertDir: dir}
	return pair.Certificate, errors.Join(
		listener.Close(),
		os.MkdirAll(dir, 0o700),
		os.WriteFile(filepath.Join(dir, "tls.crt"), pair.Certificate, 0o600),
		os.WriteFile(filepath.Join(dir, "tls.key"), pair.Key, 0o600))
}
