package convert

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/holdfast-etcd/holdfast/operator/internal/etcd/release"
)

// releasePattern repeats the CRD's rule, so that an error can name the old field.
var releasePattern = regexp.MustCompile(`^v?(0|[1-9][0-9]?)\.(0|[1-9][0-9]?)\.(0|[1-9][0-9]{0,3})(-[0-9A-Za-z][0-9A-Za-z.-]{0,27})?$`)

// successor is the etcd version that replaces one that is too old. It can run beside any other release of its minor
// version, repairs the stale member lists that those leave, and can be upgraded.
var successor = "v" + release.LeastForUpgrade(release.Oldest.Minor()).String()

// version converts the etcd version, and replaces a release that is too old. implied is the old operator's default, for
// an object that gives none.
func (c *conversion) version(f fields, implied string) {
	field := f.at("version")
	var given string
	if value, ok := f.remove("version"); ok {
		given = fmt.Sprint(value) // Unquoted, 3.5 is a number.
	}
	have := cmp.Or(given, implied)
	c.out.Spec.Version, c.minor = cmp.Or(c.Version, have), newestMinor
	parsed, err := parseVersion(c.out.Spec.Version)
	if err == nil {
		c.minor = int(parsed.Minor())
	}
	switch {
	case c.Version != "":
		if strings.TrimPrefix(have, "v") != strings.TrimPrefix(c.Version, "v") {
			c.remark(field, "%q gives way to --version %s", clip(have), c.Version)
		}
	case have == "":
		c.fail(field, "is missing: give one, or pass --version")
	case err != nil && given == "":
		c.fail(field, "is missing, so the old operator ran %s. %v", implied, err)
	case err != nil:
		c.fail(field, "%v", err)
	case parsed.LessThan(release.Oldest):
		c.lose(field, "Holdfast's probes need etcd %s or later, so its members run %s in the place of %s: see that the repository has it", release.Oldest, successor, have)
		c.out.Spec.Version = successor
	}
}

// CheckVersion returns an error that says why the operator cannot take over the members of a version, and what to do
// instead.
func CheckVersion(text string) error {
	_, err := parseVersion(text)
	return err
}

// checkWanted returns an error if the operator does not create new clusters of this etcd version.
func checkWanted(text string) error {
	if parsed, err := version.ParseGeneric(text); err == nil && releasePattern.MatchString(text) && parsed.LessThan(release.Oldest) {
		return fmt.Errorf("etcd %s is older than %s, the least that the operator runs", text, release.Oldest)
	}
	return CheckVersion(text)
}

func parseVersion(text string) (*version.Version, error) {
	parsed, err := version.ParseGeneric(text)
	switch oldest := release.Oldest.Minor(); {
	case err != nil || !releasePattern.MatchString(text):
		return nil, fmt.Errorf("%q is no full etcd release number: write it like v3.7.4", clip(text))
	case parsed.Major() != 3:
		return nil, fmt.Errorf("etcd %s is not supported: only 3.%d and later releases of etcd 3 are", text, oldest)
	case parsed.Minor() < oldest:
		return nil, fmt.Errorf("etcd %s is older than 3.%d, so its members cannot be taken over: convert with --version %s, and restore a snapshot into the result, as the guide to migration shows", text, oldest, successor)
	}
	return parsed, nil
}
