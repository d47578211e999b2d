package apiserver

import (
	"errors"
	"net/http"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"
	clienttesting "k8s.io/client-go/testing"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/registry"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// call holds the state of one HTTP request for an API resource.
type call struct {
	w      http.ResponseWriter
	r      *http.Request
	info   *request.RequestInfo
	user   user.Info
	target registry.Target
	format format
}

func (s *Server) resolve(info *request.RequestInfo) (registry.Target, error) {
	name := schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource}
	t := registry.Target{Resource: s.Catalog.Lookup(name), Namespace: info.Namespace, Name: info.Name, Subresource: info.Subresource}
	if t.Resource == nil {
		if other := s.Catalog.Preferred(name.GroupResource()); other != nil && kinds.Scheme().Recognizes(name.GroupVersion().WithKind(other.Kind)) {
			return t, registry.NotSimulated("%s at %s; use %s", name.Resource, name.GroupVersion(), other.GroupVersion())
		}
		if aggregated, ok := store.Find[*apiregistrationv1.APIService](s.Store, apiregistrationv1.Resource("apiservices"), "", name.Version+"."+name.Group); ok && aggregated.Spec.Service != nil {
			return t, registry.NotSimulated("requests to the aggregated API server of %s", aggregated.Name)
		}
		return t, registry.NoSuchPath()
	}
	if name.GroupResource() == corev1.Resource("namespaces") {
		t.Namespace = ""
	}
	reading := info.Verb == "list" || info.Verb == "watch"
	if reading {
		t.Name = "" // The name came from a field selector, which is applied anyway.
	}
	known := t.Subresource == "" || slices.Contains(t.Resource.Subresources, t.Subresource) || t.Subresource == "scale" && t.Resource.Scale != nil
	switch {
	case t.Resource.Namespaced && t.Namespace == "" && !reading, !t.Resource.Namespaced && t.Namespace != "", !known && t.Resource.Custom:
		return t, registry.NoSuchPath()
	case !known:
		return t, registry.NotSimulated("the subresource %s/%s", name.Resource, t.Subresource)
	case t.Subresource != "proxy" && !slices.Contains(t.Resource.Verbs(t.Subresource), info.Verb),
		t.Subresource == "" && info.Verb == "create" && t.Name != "":
		return t, apierrors.NewMethodNotSupported(name.GroupResource(), info.Verb)
	}
	return t, nil
}

func (c *call) streams() bool {
	return slices.Contains([]string{"attach", "exec", "log", "portforward", "proxy"}, c.target.Subresource)
}

func (s *Server) serveResource(c *call) (err error) {
	if !c.streams() {
		if c.format, err = negotiate(c.r, c.target.Resource); err != nil {
			return err
		}
	}
	action, err := c.action()
	if err != nil {
		return err
	}
	if handled, result, err := s.Reactors.react(c.user.GetName(), action); handled {
		if err == nil && (c.streams() || c.info.Verb == "watch") {
			err = errors.New("a reactor can answer a watch or a stream only with an error")
		}
		if err != nil {
			return err
		}
		return c.respondForReactor(result)
	}
	// Drop the request if its client disconnected while a test's reactor was blocking it, so that the write never
	// happens.
	if err := c.r.Context().Err(); err != nil {
		return err
	}
	if err := s.authorize(c); err != nil {
		return err
	}
	switch c.target.Subresource {
	case "attach", "exec":
		return s.serveExec(c)
	case "log":
		return s.serveLog(c)
	case "portforward":
		return s.servePortForward(c)
	case "proxy":
		return s.serveProxy(c)
	}
	if watch, ok := action.(clienttesting.WatchActionImpl); ok {
		return s.serveWatch(c, watch.ListOptions)
	}
	result, created, err := s.perform(c, action)
	if err != nil {
		return err
	}
	if created {
		return c.respond(http.StatusCreated, result)
	}
	return c.respond(http.StatusOK, result)
}

// perform carries out an action that no reactor has handled and that RBAC allows.
func (s *Server) perform(c *call, action clienttesting.Action) (result runtime.Object, created bool, err error) {
	ctx, t := c.r.Context(), c.target
	var written registry.Written
	switch a := action.(type) {
	case clienttesting.GetActionImpl:
		result, err = s.registry.Get(t)
	case clienttesting.ListActionImpl:
		result, err = s.registry.List(t, a.ListOptions)
	case clienttesting.CreateActionImpl:
		result, err = s.create(c, a)
		created = true
	case clienttesting.UpdateActionImpl:
		written, err = s.registry.Update(ctx, t, a.Object.(store.Object), a.UpdateOptions)
		result, created = written.Object, written.Created
	case clienttesting.PatchActionImpl:
		written, err = s.registry.Patch(ctx, t, a.PatchType, a.Patch, a.PatchOptions)
		result, created = written.Object, written.Created
	case clienttesting.DeleteActionImpl:
		result, err = s.registry.Delete(ctx, t, a.DeleteOptions)
	case clienttesting.DeleteCollectionActionImpl:
		result, err = s.registry.DeleteCollection(ctx, t, a.DeleteOptions, a.ListOptions)
	}
	return result, created, err
}

func (s *Server) create(c *call, a clienttesting.CreateActionImpl) (runtime.Object, error) {
	ctx, t := c.r.Context(), c.target
	switch {
	case t.Subresource == "binding":
		return s.registry.Bind(ctx, t, a.Object.(*corev1.Binding), a.CreateOptions)
	case t.Subresource == "eviction":
		return s.registry.Evict(ctx, t, a.Object.(*policyv1.Eviction), a.CreateOptions)
	case t.Subresource == "token":
		return s.issueToken(t, a.Object.(*authenticationv1.TokenRequest))
	case t.Resource.Review:
		return s.review(c, a.Object)
	}
	return s.registry.Create(ctx, t, a.Object.(store.Object), a.CreateOptions)
}
