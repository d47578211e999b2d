package faults

import (
	"net/http"
	"slices"
	"strconv"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var errNoStreamingList = apierrors.NewInvalid(schema.GroupKind{Group: metav1.GroupName, Kind: "ListOptions"}, "", field.ErrorList{
	field.Forbidden(field.NewPath("sendInitialEvents"), "this server has the feature gate WatchList switched off"),
})

// lag is one way in which a user's view of the API is behind.
type lag struct {
	// resources are those whose watches deliver nothing. None stands for all.
	resources []schema.GroupResource
	// version, unless it is zero, is the resource version at which lists of those resources are served.
	version uint64
}

func (l *lag) covers(resource schema.GroupResource) bool {
	return len(l.resources) == 0 || slices.Contains(l.resources, resource)
}

// views holds the lags of one user.
type views struct {
	mu   sync.Mutex
	lags []*lag
}

func (v *views) add(added *lag) (remove func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.lags = append(v.lags, added)
	return func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.lags = slices.DeleteFunc(v.lags, func(l *lag) bool { return l == added })
	}
}

func (v *views) holds(resource schema.GroupResource) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.ContainsFunc(v.lags, func(l *lag) bool { return l.covers(resource) })
}

func (v *views) staleVersion(resource schema.GroupResource) (version uint64, stale bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, l := range v.lags {
		if l.version != 0 && l.covers(resource) {
			return l.version, true
		}
	}
	return 0, false
}

// rewriteList turns a list that accepts any resource version into one of the stale version, if there is one.
func (v *views) rewriteList(r *http.Request, info Request) *http.Request {
	query := r.URL.Query()
	version, stale := v.staleVersion(info.groupResource())
	if !stale || query.Get("resourceVersion") != "0" {
		return r
	}
	query.Set("resourceVersion", strconv.FormatUint(version, 10))
	query.Set("resourceVersionMatch", string(metav1.ResourceVersionMatchExact))
	query.Del("limit") // A watch cache ignores the limit of such a list.
	r = r.Clone(r.Context())
	r.URL.RawQuery = query.Encode()
	return r
}

// ServeStale serves the user's lists from any version as of the given one, and holds its watches until catchUp.
func (u *User) ServeStale(version uint64, resources []schema.GroupResource) (catchUp func()) {
	return u.views.add(&lag{resources: resources, version: version})
}

// HoldWatches keeps back the events of a resource. expire discards them, and makes the client list again.
func (u *User) HoldWatches(resource schema.GroupResource) (expire func()) {
	remove := u.views.add(&lag{resources: []schema.GroupResource{resource}})
	return sync.OnceFunc(func() {
		u.watches.drop(true, func(w Watch) bool { return w.Resource == resource })
		remove()
	})
}
