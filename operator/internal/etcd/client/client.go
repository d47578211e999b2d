// Package client connects to one etcd member.
package client

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
)

// Identity is what a member may ask of a client. The zero value is nothing.
type Identity struct {
	Username, Password string
	// TLS is used for an endpoint that begins with https.
	TLS *tls.Config
}

// ReadIdentity takes the values of the Secret with the credentials, and those of the Secret with the client's
// certificate. Either may be empty.
func ReadIdentity(credentials, certificate map[string][]byte) (Identity, error) {
	a := Identity{Username: string(credentials["username"]), Password: string(credentials["password"])}
	if len(certificate) == 0 {
		return a, nil
	}
	pair, err := tls.X509KeyPair(certificate["tls.crt"], certificate["tls.key"])
	if err != nil {
		return a, err
	}
	a.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	a.TLS.RootCAs.AppendCertsFromPEM(certificate["ca.crt"])
	return a, nil
}

// Connect makes a client that lasts as long as the context, and repeats no call.
func (a Identity) Connect(ctx context.Context, endpoint string, options ...grpc.DialOption) (*clientv3.Client, error) {
	return clientv3.New(clientv3.Config{
		Context: ctx, Endpoints: []string{endpoint}, Username: a.Username, Password: a.Password, TLS: a.TLS,
		Logger: zap.NewNop(), MaxUnaryRetries: 1, DialOptions: options,
	})
}

// Denied says whether etcd wants other credentials. Such a member is alive.
func Denied(err error) bool {
	for _, denial := range []error{rpctypes.ErrUserEmpty, rpctypes.ErrUserNotFound, rpctypes.ErrPermissionDenied, rpctypes.ErrAuthFailed, rpctypes.ErrInvalidAuthToken} {
		if errors.Is(rpctypes.Error(err), denial) {
			return true
		}
	}
	return false
}
