package play

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// These are fragments of the steps' patterns. kindName has one group, and objectName two.
const (
	kindName   = `([A-Z][\w.-]*)`
	objectName = kindName + ` "([^"]+)"`
)

// kind is a kind that the cluster serves, at its preferred version.
type kind struct {
	schema.GroupVersionKind
	resource   schema.GroupResource
	namespaced bool
}

// kindNamed finds a kind by its name, which may be followed by a dot and its group. With no group, one of the core
// group comes first, as for kubectl.
func (s *Session) kindNamed(name string) (kind, error) {
	matching := func() []kind {
		return slices.DeleteFunc(slices.Clone(s.kinds), func(k kind) bool { return k.Kind != name && k.GroupKind().String() != name })
	}
	if len(matching()) == 0 {
		if err := s.discover(); err != nil {
			return kind{}, err
		}
	}
	switch found := matching(); {
	case len(found) == 0:
		return kind{}, permanent{fmt.Errorf("the cluster serves no kind %s: write it as in a manifest, such as StatefulSet", name)}
	case len(found) > 1 && found[0].Group != "":
		return kind{}, permanent{fmt.Errorf("several groups have the kind %s: write %s or %s", name, found[0].GroupKind(), found[1].GroupKind())}
	default:
		return found[0], nil
	}
}

func (s *Session) discover() error {
	lists, err := s.Core.Discovery().ServerPreferredResources()
	s.kinds = nil
	for _, list := range lists {
		version, _ := schema.ParseGroupVersion(list.GroupVersion) // The server's own are well formed.
		for _, r := range list.APIResources {
			s.kinds = append(s.kinds, kind{version.WithKind(r.Kind), version.WithResource(r.Name).GroupResource(), r.Namespaced})
		}
	}
	slices.SortStableFunc(s.kinds, func(a, b kind) int { return strings.Compare(a.Group, b.Group) })
	return err
}

// object returns an empty object of a kind, with a name that may begin with a namespace and a slash.
func (s *Session) object(kindName, name string) (*unstructured.Unstructured, error) {
	k, err := s.kindNamed(kindName)
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(k.GroupVersionKind)
	namespace, name := splitName(name)
	if obj.SetName(name); k.namespaced {
		obj.SetNamespace(namespace)
	}
	return obj, err
}

func splitName(text string) (namespace, name string) {
	if namespace, name, ok := strings.Cut(text, "/"); ok {
		return namespace, name
	}
	return metav1.NamespaceDefault, text
}
