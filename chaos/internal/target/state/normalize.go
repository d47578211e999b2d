package state

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/holdfast-etcd/holdfast/sim"
)

var (
	// bookkeeping has the fields that count or date changes, wherever they are. They tell by which way an object came to
	// its state, and not what that is.
	bookkeeping = []string{
		"generation", "managedFields", "nodePort", "healthCheckNodePort", "observedGeneration", "resourceVersion",
		"controller-revision-hash", "pod-template-hash", "pod-template-generation", "deprecated.daemonset.template.generation",
		"deployment.kubernetes.io/revision", "kubectl.kubernetes.io/last-applied-configuration",
		"volume.kubernetes.io/storage-resizer", "volume.kubernetes.io/selected-node",
	}
	// builtInStatus has the fields that are compared of a built-in kind's status. The rest is Kubernetes's own history.
	builtInStatus = []string{"phase", "capacity", "replicas", "readyReplicas", "numberReady", "succeeded"}
)

// tree returns an object in the form in which it is compared.
func (n *names) tree(obj sim.Object, ignored func(path string) bool) *node {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	utilruntime.Must(err) // A stored object always converts.
	_, custom := obj.(*unstructured.Unstructured)
	secret := kindOf(obj) == "Secret" && !custom
	b := builder{names: n, rewrite: func(path, key string, value any) any {
		switch {
		case ignored(join(path, key)), path == "" && (key == "apiVersion" || key == "kind"):
			return nil
		case path == "metadata" && slices.Contains([]string{"name", "namespace", "generateName", "uid", "deletionGracePeriodSeconds"}, key):
			return nil
		case custom && path == "status" && key == "observedGeneration":
			return map[bool]string{true: "the latest", false: "an earlier one"}[value == obj.GetGeneration()]
		case slices.Contains(bookkeeping, key), key == "message" && strings.HasPrefix(path, "status"):
			return nil
		case !custom && path == "status" && key == "conditions" && kindOf(obj) == "Pod":
			return map[string]any{"ready": isReady(obj)}
		case !custom && path == "status" && !slices.Contains(builtInStatus, key):
			return nil
		case secret && path == "data":
			// A report is passed around, so it must not hold what a Secret does.
			return fmt.Sprintf("sha256:%.6x", sha256.Sum256(fmt.Append(nil, value)))
		}
		return value
	}}
	if root := b.build("", content); root != nil {
		return root
	}
	return &node{}
}

// builder turns JSON values into nodes.
type builder struct {
	*names
	// rewrite returns the value to compare for a field, or nil to leave it out.
	rewrite func(path, key string, value any) any
}

// build returns nil for what is empty or a time.
func (b builder) build(path string, value any) *node {
	children := map[string]*node{}
	add := func(key string, value any) {
		if child := b.build(join(path, key), b.rewrite(path, key, value)); child != nil {
			children[key] = child
		}
	}
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, member := range value {
			add(b.scrub(key), member)
		}
	case []any:
		keys, named := b.itemNames(value)
		if !named {
			return b.buildUnnamed(path, value)
		}
		for i, item := range value {
			add("["+keys[i]+"]", item)
		}
	case string:
		if value != "" && !isTime(value) {
			return &node{value: b.scrub(value)}
		}
	default:
		return &node{value: fmt.Sprint(value)}
	}
	if len(children) == 0 {
		return nil
	}
	return &node{children: children}
}

// itemNames returns the name or type of each item of a list, if those tell the items apart.
func (b builder) itemNames(items []any) ([]string, bool) {
	for _, field := range []string{"name", "type"} {
		var keys []string
		for _, item := range items {
			object, _ := item.(map[string]any)
			if key, ok := object[field].(string); ok && !slices.Contains(keys, b.scrub(key)) {
				keys = append(keys, b.scrub(key))
			}
		}
		if len(keys) == len(items) {
			return keys, true
		}
	}
	return nil, false
}

// buildUnnamed sorts the items of a list, since their order often depends on which came first. Plain values make one leaf.
func (b builder) buildUnnamed(path string, items []any) *node {
	var built []*node
	for _, item := range items {
		if child := b.build(path+"[*]", item); child != nil {
			built = append(built, child)
		}
	}
	slices.SortFunc(built, func(a, b *node) int { return strings.Compare(a.String(), b.String()) })
	list, values := &node{children: map[string]*node{}}, []string{}
	for i, child := range built {
		if list.children[fmt.Sprintf("[%d]", i)] = child; child.value != "" {
			values = append(values, child.value)
		}
	}
	switch len(built) {
	case 0:
		return nil
	case len(values):
		return &node{value: strings.Join(values, ", ")}
	}
	return list
}
