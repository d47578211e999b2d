package state

import (
	"maps"
	"slices"
	"strings"
)

// node is an object, or one of its fields, in the form in which it is compared. Nodes are never modified.
type node struct {
	// value is set for a leaf, and children for anything else. The key of a list's item is in square brackets.
	value    string
	children map[string]*node
	// masked is set if the clean runs disagree on this node, and open if they disagree on which children it has.
	masked, open bool
}

var masked = &node{masked: true}

// merge returns what two nodes have in common, and masks the rest. Either may be nil.
func merge(a, b *node) *node {
	switch {
	case a == nil || b == nil || a.masked || b.masked || a.value != b.value:
		return masked
	case a.value != "":
		return a
	}
	both := &node{children: map[string]*node{}, open: a.open || b.open}
	for _, key := range keysOf(a, b) {
		both.children[key] = merge(a.children[key], b.children[key])
		both.open = both.open || a.children[key] == nil || b.children[key] == nil
	}
	return both
}

func (n *node) child(key string) *node {
	if n == nil {
		return nil
	}
	return n.children[key]
}

func keysOf(nodes ...*node) (keys []string) {
	for _, n := range nodes {
		if n != nil {
			keys = slices.AppendSeq(keys, maps.Keys(n.children))
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Field is a field that has two values: before and after a change, or in the clean runs and in a faulted one. A value
// is empty if the field is not set.
type Field struct {
	Path string `json:"path"`
	From string `json:"from"`
	To   string `json:"to"`
}

// diff returns the leaves in which to differs from from, but for those that from has masked.
func diff(path string, from, to *node) (fields []Field) {
	switch {
	case from == to || from != nil && from.masked:
		return nil
	case from.text() != to.text():
		return []Field{{Path: path, From: from.text(), To: to.text()}}
	}
	for _, key := range keysOf(from, to) {
		if from.child(key) != nil || from == nil || !from.open {
			fields = append(fields, diff(join(path, key), from.child(key), to.child(key))...)
		}
	}
	return fields
}

// text returns the value of a leaf.
func (n *node) text() string {
	switch {
	case n == nil:
		return ""
	case n.masked:
		return "(not the same in all of them)"
	}
	return n.value
}

// String returns all that a node holds, in one line.
func (n *node) String() string {
	text := n.value
	for _, key := range keysOf(n) {
		text += key + "{" + n.children[key].String() + "}"
	}
	return text
}

func join(path, key string) string {
	if path == "" || strings.HasPrefix(key, "[") {
		return path + key
	}
	return path + "." + key
}
