// Package apiserver serves the Kubernetes API over HTTPS on loopback. Any faults injected for the request's user are
// applied first. A request for a resource then becomes a client-go/testing Action, which goes to the test's reactors,
// then to RBAC, and then to package registry.
package apiserver

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/warning"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/admission"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/bootstrap"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/discovery"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/faults"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/builtin"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/custom"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/persist"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/rbac"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/registry"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/tokens"
	"github.com/holdfast-etcd/holdfast/sim/internal/certs"
)

// Config configures a server.
type Config struct {
	Admission      admission.Config
	BookmarkPeriod time.Duration
	// Addresses and ClusterDomain say by which address and names pods know the server.
	Addresses     bootstrap.Addresses
	ClusterDomain string
	// Dir, if set, is a folder in which the server keeps its objects, and from which it resumes.
	Dir string
	// Settings describes the options that must be the same when it resumes.
	Settings string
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
	Tokens   tokens.Issuer
	// Resumed is true if the objects are those of an earlier server.
	Resumed bool

	config    Config
	documents *discovery.Documents
	// file is nil unless Config.Dir is set.
	file       *persist.File
	registry   *registry.Registry
	authorizer rbac.Authorizer
	nodes      atomic.Pointer[Nodes]

	http   *http.Server
	cancel context.CancelFunc
	served chan error
}

// Start listens on a free loopback port. The store has what a real API server makes for itself, or else what it had
// when the last server of Config.Dir stopped.
func Start(config Config) (_ *Server, err error) {
	s := &Server{Store: store.New(), config: config, served: make(chan error, 1)}
	defer func() {
		if err != nil && s.file != nil {
			err = errors.Join(err, s.file.Close())
		}
	}()
	id, err := s.identity()
	if err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair(id.Certificate, id.Key)
	if err != nil {
		return nil, err
	}
	// A resumed server takes its old port if that is free, so that copies of its kubeconfig go on working.
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: id.Port})
	if errors.Is(err, syscall.EADDRINUSE) {
		listener, err = net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	}
	if err != nil {
		return nil, err
	}
	id.Port = listener.Addr().(*net.TCPAddr).Port
	s.URL, s.CA, s.Tokens = "https://"+listener.Addr().String(), id.Certificate, tokens.Issuer{Key: id.TokenKey, Store: s.Store}
	s.Catalog = kinds.NewCatalog(s.Store, builtin.Resources(), func(d *apiextensionsv1.CustomResourceDefinition) []*kinds.Resource {
		return custom.Resources(d, config.Admission.Webhooks)
	})
	s.documents = &discovery.Documents{Catalog: s.Catalog}
	s.authorizer = rbac.Authorizer{Store: s.Store}
	s.registry = registry.New(s.Store, s.Catalog, admission.NewChain(s.Store, s.Catalog, config.Admission))
	if !s.Resumed {
		bootstrap.Store(s.Store, s.Catalog, config.Addresses)
	}
	if s.file != nil {
		if err := s.file.Follow(s.Store, id); err != nil {
			return nil, errors.Join(err, listener.Close())
		}
	}

	var ctx context.Context
	// Libraries log to the context's logger when a client hangs up, which is no news to whoever runs the simulator.
	ctx, s.cancel = context.WithCancel(logr.NewContext(context.Background(), logr.Discard()))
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

// identity loads the keys and objects of an earlier server, or else makes new keys.
func (s *Server) identity() (id persist.Identity, err error) {
	c := s.config
	if c.Dir != "" {
		if s.file, id, err = persist.Open(c.Dir, s.Store); err != nil {
			return id, err
		}
	}
	if s.Resumed = id.Key != nil; s.Resumed {
		if id.Settings != c.Settings {
			err = fmt.Errorf("the cluster in %s has %s, and cannot be resumed with %s", c.Dir, id.Settings, c.Settings)
		}
		return id, err
	}
	pair, err := certs.ForLoopback("kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc."+c.ClusterDomain,
		c.Addresses.Service.String(), c.Addresses.Endpoint.Addr().String())
	return persist.Identity{Certificate: pair.Certificate, Key: pair.Key, TokenKey: []byte(rand.Text() + rand.Text()), Settings: c.Settings}, err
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
	if s.file != nil {
		err = errors.Join(err, s.file.Close())
	}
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
	author := &store.Author{User: who.GetName()}
	if pods := who.GetExtra()[serviceaccount.PodNameKey]; len(pods) > 0 {
		author.Pod = pods[0]
	}
	next := handler(func(w http.ResponseWriter, r *http.Request) error { return s.route(w, r, who, author, info) })
	if faulted, ok := s.Faults.Find(who.GetName()); ok {
		return faulted.Serve(w, r, faults.Request{RequestInfo: info, Author: author}, next)
	}
	return next(w, r)
}

func (s *Server) route(w http.ResponseWriter, r *http.Request, who user.Info, author *store.Author, info *request.RequestInfo) (err error) {
	if !info.IsResourceRequest {
		return s.documents.Serve(w, r)
	}
	c := &call{w: w, info: info, user: who}
	if c.target, err = s.resolve(info); err != nil {
		return err
	}
	c.target.Author = author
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
