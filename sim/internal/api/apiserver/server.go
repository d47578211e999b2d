// Package apiserver serves the Kubernetes API over HTTPS on loopback. A request first passes its user's faults. One for a
// resource then becomes a client-go/testing action, which runs down a chain: the test's reactors, RBAC, and the registry.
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
		// net/http logs only clients that hang up, since handler recovers from panics itself.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	go func() { s.served <- s.http.ServeTLS(listener, "", "") }()
	return s, nil
}

// Open is called once the cluster's first objects exist. From then on pods can be reached through nodes, and new
// objects have managedFields.
func (s *Server) Open(nodes Nodes) {
	s.nodes.Store(&nodes)
	s.registry.TrackFields()
}

// Stop closes every connection. It does not wait for a request that a reactor
// holds; once released, that request is dropped.
func (s *Server) Stop() error {
	s.cancel()
	err := s.http.Close()
	if served := <-s.served; !errors.Is(served, http.ErrServerClosed) {
		return served
	}
	return err
}

var requestParser = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

// handler is an http.Handler that returns an error only if it has not begun a response. The error is then sent.
type handler func(http.ResponseWriter, *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	defer reportPanic(w)
	if err := h(w, r); err != nil {
		writeError(w, err)
	}
}

// serve authenticates a request, and routes it through its user's faults if there are any.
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
