// Package client connects to one etcd member.
package client

import (
	"context"
	"errors"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
)

// Connect makes a client that lasts as long as the context, and never retries a call.
func (a Identity) Connect(ctx context.Context, endpoint string, options ...grpc.DialOption) (*clientv3.Client, error) {
	return clientv3.New(clientv3.Config{
		Context: ctx, Endpoints: []string{endpoint}, Username: a.Username, Password: a.Password, TLS: a.TLS,
		Logger: zap.NewNop(), MaxUnaryRetries: 1, DialOptions: options,
	})
}

// Denied reports whether err means that etcd rejected the credentials. A member that returns such an error is running.
func Denied(err error) bool {
	for _, denial := range []error{rpctypes.ErrUserEmpty, rpctypes.ErrUserNotFound, rpctypes.ErrPermissionDenied, rpctypes.ErrAuthFailed, rpctypes.ErrInvalidAuthToken} {
		if errors.Is(rpctypes.Error(err), denial) {
			return true
		}
	}
	return false
}
