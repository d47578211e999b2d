package transfer

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/snapshot"
)

// stallTimeout is how long the other end of a stream may send nothing.
const stallTimeout = time.Minute

// Client fetches, sends or lists snapshots through one [Server].
type Client struct {
	http *http.Client
	url  string
}

// Dial returns a client for the server at address. server is the fingerprint of the TLS key that it must present.
func (k Key) Dial(address, server string) Client {
	return k.client(address, server, &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: 10 * time.Second}).DialContext})
}

// DialWith is like Dial, but connects with the given function, such as a port-forward.
func (k Key) DialWith(dial func(ctx context.Context, network, address string) (net.Conn, error), server string) Client {
	return k.client("pod", server, &http.Transport{DialContext: dial})
}

func (k Key) client(address, server string, t *http.Transport) Client {
	t.TLSClientConfig, t.TLSHandshakeTimeout, t.DisableKeepAlives, t.ExpectContinueTimeout = k.config(server), 10*time.Second, true, stallTimeout
	return Client{url: "https://" + address, http: &http.Client{Transport: t}}
}

// Fetch downloads the server's snapshot into to, and fails unless it has the given SHA-256.
func (c Client) Fetch(ctx context.Context, to io.Writer, sha256 string) error {
	ctx, heard, stop := Watchdog(ctx)
	defer stop()
	return c.do(ctx, nil, 0, func(r *http.Response) error {
		return snapshot.CopyKnown(io.MultiWriter(to, heard), r.Body, r.ContentLength, sha256)
	})
}

// Send has the server store a snapshot.
func (c Client) Send(ctx context.Context, from io.Reader, size int64) (stored protocol.Snapshot, err error) {
	err = c.do(ctx, from, size, func(r *http.Response) error { return json.NewDecoder(r.Body).Decode(&stored) })
	return stored, err
}

// List asks the server what the volume holds.
func (c Client) List(ctx context.Context) (all []protocol.Snapshot, err error) {
	err = c.do(ctx, nil, 0, func(r *http.Response) error { return json.NewDecoder(r.Body).Decode(&all) })
	return all, err
}

func (c Client) do(ctx context.Context, body io.Reader, size int64, read func(*http.Response) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.url, body)
	if err != nil {
		return err
	}
	if body != nil {
		// With Expect: 100-continue, the server can refuse before any of the body is on its way.
		request.Method, request.ContentLength, request.Header = http.MethodPut, size, http.Header{"Expect": {"100-continue"}}
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		message, _ := io.ReadAll(io.LimitReader(response.Body, 4096))
		return errors.New(string(message))
	}
	return read(response)
}

// Watchdog returns a context that is cancelled once nothing has been written to heard for stallTimeout.
func Watchdog(ctx context.Context) (_ context.Context, heard io.Writer, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(stallTimeout, func() { cancel(errors.New("the stream has stalled")) })
	return ctx, timerReset{timer}, func() {
		timer.Stop()
		cancel(nil)
	}
}

type timerReset struct{ timer *time.Timer }

func (p timerReset) Write(b []byte) (int, error) {
	p.timer.Reset(stallTimeout)
	return len(b), nil
}
