// Package apiserver serves the Kubernetes API over HTTPS on loopback. Any faults injected for the request's user are
// applied first. A request for a resource then becomes a client-go/testing Action, which goes to the test's reactors,
// then to RBAC, and then to package registry.
package apiserver

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/warning"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/admission"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/discovery"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/faults"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/builtin"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/custom"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/rbac"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/registry"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
	"github.com/holdfast-etcd/holdfast/sim/internal/certs"
)

// Config configures a server.
type Config struct {
	Admission      admission.Config
	BookmarkPeriod time.Duration
}

// Server is a running API server.
type Server struct {
	// URL is where the server listens, and CA the PEM certificate to trust for it.
	URL string
	CA  []byte

	Store    *store.Store
	Catalog  *kinds.Catalog
	Faults   faults.Users
	Reactors Reactors
	Tokens   Tokens

	config     Config
	registry   *registry.Registry
	authorizer rbac.Authorizer
	nodes      atomic.Pointer[Nodes]

	http   *http.Server
	cancel context.CancelFunc
	served chan error
}

// Start listens on a free loopback port. The store is empty, with no namespace yet.
func Start(config Config) (*Server, error) {
	pair, err := certs.ForLoopback()
	if err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair(pair.Certificate, pair.Key)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{URL: "https://" + listener.Addr().String(), CA: pair.Certificate, Store: store.New(), config: config, served: make(chan error, 1)}
	s.Catalog = kinds.NewCatalog(s.Store, builtin.Resources(), custom.Resources)
	s.authorizer = rbac.Authorizer{Store: s.Store}
	s.registry = registry.New(s.Store, s.Catalog, admission.NewChain(s.Store, s.Catalog, config.Admission))

	var ctx context.Context
	ctx, s.cancel = context.WithCancel(context.Background())
	s.http = &http.Server{
		Handler:     handler(s.serve),
		BaseContext: func(net.Listener) context.Context { return ctx },
		TLSConfig:   &tls.Config{Certificates: []tls.Certificate{certificate}},
		HTTP2:       &http.HTTP2Config{MaxConcurrentStreams: 1000},
		// Discard net/http's log. The handler recovers from panics itself, so the log would only report clients that
		// hang up.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	go func() { s.served <- s.http.ServeTLS(listener, "", "") }()
	return s, nil
}

// Open finishes the server's start, once the simulator has created its initial objects. From then on the server reaches
// pods through nodes, and gives new objects managedFields.
func (s *Server) Open(nodes Nodes) {
	s.nodes.Store(&nodes)
	s.registry.TrackFields()
}

// Stop closes every connection. It does not wait for a request that a test's reactor is blocking; that request is
// dropped when the reactor returns.
func (s *Server) Stop() error {
	s.cancel()
	err := s.http.Close()
	if served := <-s.served; !errors.Is(served, http.ErrServerClosed) {
		return served
	}
	return err
}

var requestParser = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

// handler is an HTTP handler that may return an error, which is then sent to the client. It must not return one after
// it has begun a response.
type handler func(http.ResponseWriter, *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	defer reportPanic(w)
	if err := h(w, r); err != nil {
		writeError(w, err)
	}
}

// serve authenticates a request, applies any faults that were injected for its user, and routes it.
func (s *Server) serve(w http.ResponseWriter, r *http.Request) error {
	who, err := s.authenticate(r)
	if err != nil {
		return err
	}
	info, err := requestParser.NewRequestInfo(r)
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	next := handler(func(w http.ResponseWriter, r *http.Request) error { return s.route(w, r, who, info) })
	if faulted, ok := s.Faults.Find(who.GetName()); ok {
		return faulted.Serve(w, r, info, next)
	}
	return next(w, r)
}

func (s *Server) route(w http.ResponseWriter, r *http.Request, who user.Info, info *request.RequestInfo) (err error) {
	if !info.IsResourceRequest {
		return discovery.Serve(w, r, s.Catalog)
	}
	c := &call{w: w, info: info, user: who}
	if c.target, err = s.resolve(info); err != nil {
		return err
	}
	ctx := request.WithNamespace(request.WithUser(r.Context(), who), c.target.Namespace)
	c.r = r.WithContext(warning.WithWarningRecorder(ctx, warningHeaders(w.Header())))
	return s.serveResource(c)
}

type warningHeaders http.Header

func (h warningHeaders) AddWarning(agent, text string) {
	if value, err := utilnet.NewWarningHeader(299, agent, text); err == nil {
		http.Header(h).Add("Warning", value)
	}
}
