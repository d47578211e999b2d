// Package webhook calls admission and conversion webhooks.
package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"path"

	registration "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
)

const maxResponseBytes = 3 << 20

// Client reaches webhooks on the host's loopback or on the simulated network, and never at any other address.
type Client struct {
	// DialCluster connects through the simulated network.
	DialCluster func(ctx context.Context, network, address string) (net.Conn, error)
}

// Post sends a review as JSON, and decodes the answer.
func (c Client) Post(ctx context.Context, to registration.WebhookClientConfig, review, answer any) error {
	url := ptr.Deref(to.URL, "")
	if s := to.Service; s != nil {
		url = fmt.Sprintf("https://%s.%s.svc:%d%s", s.Name, s.Namespace, *s.Port, ptr.Deref(s.Path, ""))
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(to.CABundle) {
		return errors.New("clientConfig.caBundle holds no PEM certificate")
	}
	body, err := json.Marshal(review)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.URL.Path = path.Join("/", request.URL.Path)
	request.Header.Set("Content-Type", runtime.ContentTypeJSON)
	transport := &http.Transport{DialContext: c.dial, TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("post to %s: %w", url, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("post to %s: %s", url, response.Status)
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxResponseBytes)).Decode(answer); err != nil {
		return fmt.Errorf("received invalid webhook response: %w", err)
	}
	return nil
}

func (c Client) dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if host == "localhost" || net.ParseIP(host).IsLoopback() {
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	return c.DialCluster(ctx, network, address)
}
