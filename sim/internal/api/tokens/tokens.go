// Package tokens issues and verifies the API server's bearer tokens. They are JSON Web Tokens with the claims of a real
// service account token, signed with a secret key that only this server knows.
package tokens

import (
	"fmt"
	"time"

	"github.com/golang-jwt/jwt/v5"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// Audience is the API server's own name in a token, as issuer and as audience.
const Audience = "https://kubernetes.default.svc.cluster.local"

// Issuer issues tokens, and verifies them against the objects that they are bound to.
type Issuer struct {
	Key   []byte
	Store *store.Store
}

// Ref names an object without which a token is not valid. An empty UID stands for any object of that name.
type Ref struct {
	Name string    `json:"name"`
	UID  types.UID `json:"uid,omitempty"`
}

// Binding is what a service account's token is bound to.
type Binding struct {
	Namespace      string `json:"namespace"`
	ServiceAccount Ref    `json:"serviceaccount"`
	Pod            *Ref   `json:"pod,omitempty"`
	Secret         *Ref   `json:"secret,omitempty"`
	Node           *Ref   `json:"node,omitempty"`
}

type claims struct {
	jwt.RegisteredClaims
	Groups  []string `json:"groups,omitempty"`
	Binding *Binding `json:"kubernetes.io,omitempty"`
}

// ForUser returns a token that is bound to nothing and never expires.
func (i Issuer) ForUser(name string, groups ...string) string {
	return i.sign(claims{RegisteredClaims: jwt.RegisteredClaims{Subject: name, Audience: []string{Audience}}, Groups: groups})
}

// ForServiceAccount returns a bound token. With no audiences it is for the API server, and with a zero time it never
// expires.
func (i Issuer) ForServiceAccount(b Binding, audiences []string, expires time.Time) string {
	c := claims{Binding: &b}
	c.Subject, c.Audience = serviceaccount.MakeUsername(b.Namespace, b.ServiceAccount.Name), orDefault(audiences)
	if !expires.IsZero() {
		c.ExpiresAt = jwt.NewNumericDate(expires)
	}
	return i.sign(c)
}

func orDefault(audiences []string) []string {
	if len(audiences) == 0 {
		return []string{Audience}
	}
	return audiences
}

func (i Issuer) sign(c claims) string {
	c.Issuer = Audience
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, c).SignedString(i.Key)
	utilruntime.Must(err) // Strings always encode, and any key will do.
	return token
}

// Verify returns the user of a token, and which of the audiences it is for. With none given, it must be for the API
// server.
func (i Issuer) Verify(token string, audiences ...string) (user.Info, []string, error) {
	var c claims
	if _, err := jwt.ParseWithClaims(token, &c, func(*jwt.Token) (any, error) { return i.Key, nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithAudience(orDefault(audiences)...)); err != nil {
		return nil, nil, err
	}
	who := NewUser(c.Subject, c.Groups)
	if b := c.Binding; b != nil {
		for resource, ref := range map[string]*Ref{"serviceaccounts": &b.ServiceAccount, "pods": b.Pod, "secrets": b.Secret, "nodes": b.Node} {
			if ref != nil && !i.exists(resource, b.Namespace, *ref) {
				return nil, nil, fmt.Errorf("the token is bound to %s/%s, which is gone", resource, ref.Name)
			}
		}
		if who.UID = string(b.ServiceAccount.UID); b.Pod != nil {
			who.Extra = map[string][]string{serviceaccount.PodNameKey: {b.Pod.Name}, serviceaccount.PodUIDKey: {string(b.Pod.UID)}}
		}
	}
	return who, sets.List(sets.New(orDefault(audiences)...).Intersection(sets.New(c.Audience...))), nil
}

func (i Issuer) exists(resource, namespace string, ref Ref) bool {
	if resource == "nodes" {
		namespace = ""
	}
	obj := i.Store.Get(corev1.Resource(resource), store.Key{Namespace: namespace, Name: ref.Name})
	return obj != nil && (ref.UID == "" || ref.UID == obj.GetUID())
}

// NewUser returns an authenticated user who has the given groups, and those that the name implies.
func NewUser(name string, groups []string) *user.DefaultInfo {
	who := &user.DefaultInfo{Name: name}
	if namespace, _, err := serviceaccount.SplitUsername(name); err == nil {
		who.Groups = serviceaccount.MakeGroupNames(namespace)
	}
	who.Groups = append(append(who.Groups, groups...), user.AllAuthenticated)
	return who
}
