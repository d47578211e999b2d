// Package members talks to the pods of a cluster: to a waiting agent, or to etcd. It dials pods' addresses, so it
// needs neither DNS nor a ready Service.
package members

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"github.com/holdfast-etcd/holdfast/operator/internal/render"
)

// Dialer opens a connection to a pod.
type Dialer func(ctx context.Context, network, address string) (net.Conn, error)

// Credentials are those of an etcd user. The zero value is none.
type Credentials struct{ Username, Password string }

// Client keeps no connection between calls, since the next pod at an address may be another's.
type Client struct {
	// Interceptors wrap each call to etcd's API.
	Interceptors []grpc.UnaryClientInterceptor

	dial    Dialer
	http    *http.Client
	timeout time.Duration
}

// New makes a client that gives each pod the timeout to answer.
func New(dial Dialer, timeout time.Duration) *Client {
	return &Client{dial: dial, timeout: timeout, http: &http.Client{
		Transport:     &http.Transport{DialContext: dial, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (c *Client) connect(ctx context.Context, ip string, user Credentials) (*clientv3.Client, error) {
	return clientv3.New(clientv3.Config{
		Context:         ctx,
		Endpoints:       []string{render.Address(ip, render.ClientPort)},
		Username:        user.Username,
		Password:        user.Password,
		Logger:          zap.NewNop(),
		MaxUnaryRetries: 1,
		DialOptions: []grpc.DialOption{
			grpc.WithNoProxy(), grpc.WithChainUnaryInterceptor(c.Interceptors...),
			grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) { return c.dial(ctx, "tcp", address) }),
		},
	})
}

// Denied says whether etcd wants other credentials. Such a member is alive.
func Denied(err error) bool {
	for _, denial := range []error{rpctypes.ErrUserEmpty, rpctypes.ErrPermissionDenied, rpctypes.ErrAuthFailed, rpctypes.ErrInvalidAuthToken} {
		if errors.Is(rpctypes.Error(err), denial) {
			return true
		}
	}
	return false
}
