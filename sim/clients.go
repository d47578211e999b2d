package sim

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"

	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/transport"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/apiserver"
)

const administrator = "admin"

// Config returns a new configuration for the user "admin", who may do
// anything. It has no client-side rate limit.
func (c *Cluster) Config() *rest.Config {
	return c.ConfigForUser(administrator, user.SystemPrivilegedGroup)
}

// ConfigFor returns a new configuration for a service account, which may do only what RBAC roles grant it. The
// ServiceAccount object need not exist.
func (c *Cluster) ConfigFor(namespace, serviceAccount string) *rest.Config {
	return c.ConfigForUser("system:serviceaccount:" + namespace + ":" + serviceAccount)
}

// ConfigForUser returns a new configuration for a user in the given groups, who may do only what RBAC roles grant them.
func (c *Cluster) ConfigForUser(name string, groups ...string) *rest.Config {
	return c.config(c.server.Tokens.ForUser(name, groups...))
}

func (c *Cluster) config(token string) *rest.Config {
	return &rest.Config{Host: c.server.URL, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: c.server.CA}, QPS: -1}
}

// Kubeconfig returns the content of a kubeconfig file for the administrator.
func (c *Cluster) Kubeconfig() ([]byte, error) {
	const name = "sim"
	config := c.Config()
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{administrator: {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: administrator}},
		CurrentContext: name,
	})
}

// PrependReactor registers r to intercept API requests, as a reactor of client-go's fake clientset does. r runs before
// RBAC, admission and storage, and also sees the requests of the simulator's own controllers. Verb and resource are as
// for a fake clientset: "*" matches any, "pods" covers its subresources, and "pods/status" only that one.
//
// If r handles the action, its object or error is the response; for a watch, only an error is used. Otherwise the
// request goes on, with any change that r made to the action's object. Reactors run concurrently and with no lock held,
// so r may block or call the API. A request whose client has gone away by the time r returns is dropped.
func (c *Cluster) PrependReactor(verb, resource string, r clienttesting.ReactionFunc) (remove func()) {
	return c.PrependUserReactor("", verb, resource, r)
}

// PrependUserReactor is [Cluster.PrependReactor] for the requests of one user:
// "admin", "system:serviceaccount:NAMESPACE:NAME" or a [Controller.User].
func (c *Cluster) PrependUserReactor(user, verb, resource string, r clienttesting.ReactionFunc) (remove func()) {
	return c.server.Reactors.Prepend(user, &clienttesting.SimpleReactor{Verb: verb, Resource: resource, Reaction: r})
}

// connection is the HTTP transport to the API server that all of the simulator's own clients share.
type connection struct {
	server    *apiserver.Server
	transport *http.Transport
}

func connect(server *apiserver.Server) *connection {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(server.CA)
	return &connection{server: server, transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}}
}

func (c *connection) close() { c.transport.CloseIdleConnections() }

// as returns the configuration and the HTTP client of a privileged user with the given name and user agent.
func (c *connection) as(name, agent string) (*rest.Config, *http.Client) {
	config := &rest.Config{Host: c.server.URL, QPS: -1, WarningHandler: rest.NoWarnings{}}
	config.ContentType = runtime.ContentTypeProtobuf
	authenticated := transport.NewBearerAuthRoundTripper(c.server.Tokens.ForUser(name, user.SystemPrivilegedGroup), c.transport)
	return config, &http.Client{Transport: transport.NewUserAgentRoundTripper(agent, authenticated)}
}

// must returns the client that a constructor made, and panics on an error. Constructors fail only on a malformed
// configuration, and the simulator's own is well formed.
func must[T any](client T, err error) T {
	utilruntime.Must(err)
	return client
}

func (c *connection) typed(name, agent string) kubernetes.Interface {
	return must(kubernetes.NewForConfigAndClient(c.as(name, agent)))
}

func (c *connection) metadata(name, agent string) metadata.Interface {
	return must(metadata.NewForConfigAndClient(c.as(name, agent)))
}
