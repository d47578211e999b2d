package reexec

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// address matches host:port, alone or in a URL, as a whole item of a list.
var address = regexp.MustCompile(`^([a-z]+://)?(|[a-z]+|[0-9.]+|\[[0-9a-f:]+\]):([0-9]{1,5})(/.*)?$`)

// rewrite replaces the container's paths and listen addresses in one argument or variable with those on the host.
// before is the previous argument, which may be this one's flag.
func (c *container) rewrite(before, text string) (string, error) {
	key, value, found := strings.Cut(text, "=")
	if key += "="; !found || path.IsAbs(text) {
		key, value = "", text
	}
	if path.IsAbs(value) {
		mapped := c.child.Path(value)
		if strings.HasSuffix(value, "/") {
			mapped += "/"
		}
		return key + mapped, nil
	}
	flag := strings.ToLower(cmp.Or(key, before))
	items := strings.Split(value, ",")
	for i, item := range items {
		if m := address.FindStringSubmatch(item); m != nil && c.isLocal(strings.Trim(m[2], "[]"), flag) {
			port, _ := strconv.Atoi(m[3]) // It matched as digits.
			local, err := c.Endpoint.ListenAddress(port)
			if err != nil {
				return "", err
			}
			items[i] = m[1] + local + m[4]
		}
	}
	return key + strings.Join(items, ","), nil
}

// isLocal reports whether host is a listen address, which must be mapped to the host's loopback. The pod's own IP
// counts only if the flag's name contains "listen" or "bind", since a pod also advertises that IP to others.
func (c *container) isLocal(host, flag string) bool {
	switch host {
	case "", "0.0.0.0", "::", "localhost", "127.0.0.1", "::1":
		return true
	}
	return host == c.Endpoint.IP() && (strings.Contains(flag, "listen") || strings.Contains(flag, "bind"))
}

// OutputFilter returns the replacements that turn the host's paths in a program's output back into the container's.
func (c *container) OutputFilter() *strings.Replacer {
	mounts := c.child.Mounts
	var pairs []string
	for _, at := range slices.SortedFunc(maps.Keys(mounts), func(a, b string) int { return len(mounts[b]) - len(mounts[a]) }) {
		pairs = append(pairs, mounts[at]+"/", strings.TrimSuffix(at, "/")+"/", mounts[at], at)
	}
	return strings.NewReplacer(pairs...)
}
