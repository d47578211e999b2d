package convert

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-etcd/holdfast/operator/internal/render"
)

// These repeat the CRD's rules, so that an error can name the old field.
var (
	releasePattern    = regexp.MustCompile(`^v?([0-9]{1,2})\.(0|[1-9][0-9]?)\.(0|[1-9][0-9]{0,3})(-[0-9A-Za-z][0-9A-Za-z.-]{0,27})?$`)
	repositoryPattern = regexp.MustCompile(`^([A-Za-z0-9.-]+(:[0-9]+)?/)?[a-z0-9][a-z0-9._/-]*$`)
)

// oldestMinor is that of the oldest etcd 3 that the operator runs.
const oldestMinor = 5

func (c *conversion) size(f fields) {
	c.out.Spec.Size = take[*int32](f, "size")
	if size := c.out.Spec.Size; size == nil {
		c.remark(f.at("size"), "is missing, so the cluster gets 3 members")
	} else if *size < 0 || *size > render.MaxMembers {
		c.fail(f.at("size"), "is %d, and must be from 0 to %d", *size, render.MaxMembers)
	}
}

// version takes implied for a version that is left out.
func (c *conversion) version(f fields, implied string) {
	field := f.at("version")
	var given string
	if value, ok := f.remove("version"); ok {
		given = fmt.Sprint(value) // Unquoted, 3.5 is a number.
	}
	have := cmp.Or(given, implied)
	c.out.Spec.Version = cmp.Or(c.Version, have)
	if c.Version != "" {
		if strings.TrimPrefix(have, "v") != strings.TrimPrefix(c.Version, "v") {
			c.remark(field, "%q gives way to --version %s", clip(have), c.Version)
		}
		return
	}
	switch err := CheckVersion(have); {
	case have == "":
		c.fail(field, "is missing: give one, or pass --version")
	case err != nil && given == "":
		c.fail(field, "is missing, so the old operator ran %s. %v", implied, err)
	case err != nil:
		c.fail(field, "%v", err)
	}
}

// CheckVersion says why the operator does not run a version, and how to get to one that it does.
func CheckVersion(version string) error {
	parts := releasePattern.FindStringSubmatch(version)
	if parts == nil {
		return fmt.Errorf("%q is no full etcd release number: write it like v3.7.4", clip(version))
	}
	major, _ := strconv.Atoi(parts[1])
	minor, _ := strconv.Atoi(parts[2])
	switch {
	case major == 3 && minor >= oldestMinor:
		return nil
	case major > 3:
		return fmt.Errorf("etcd %s is not supported: only 3.%d and later releases of etcd 3 are", version, oldestMinor)
	case major < 3:
		minor = -1
	}
	var path []string
	for next := minor + 1; next <= oldestMinor; next++ {
		path = append(path, fmt.Sprint("3.", next))
	}
	return fmt.Errorf("etcd %s is older than 3.%d. Upgrade a running cluster under its old operator first, one minor version at a time: to %s. For a new cluster, convert with --version",
		version, oldestMinor, strings.Join(path, ", then "))
}

func (c *conversion) repository(field, repository string) {
	if repository != "" && !repositoryPattern.MatchString(repository) {
		c.fail(field, "%q must be a repository with no tag or digest, like quay.io/coreos/etcd", clip(repository))
	}
	c.out.Spec.ImageRepository = repository
}

func (c *conversion) checkSize(field string, size *resource.Quantity) {
	if size == nil || size.Sign() <= 0 {
		c.fail(field, "must be a size greater than zero, such as 8Gi")
	}
}

func (c *conversion) accessMode(field string, mode corev1.PersistentVolumeAccessMode) corev1.PersistentVolumeAccessMode {
	switch mode {
	case "", corev1.ReadWriteOnce, corev1.ReadWriteOncePod, corev1.ReadWriteMany:
	default:
		c.fail(field, "is %q, and etcd must write to its volume: use ReadWriteOnce, ReadWriteOncePod or ReadWriteMany", clip(string(mode)))
	}
	return mode
}

// className is nil for a class that is left out, which the old APIs could not tell from an empty one.
func className(name string) *string {
	if name == "" {
		return nil
	}
	return &name
}

func holdsQuantity(target any) bool {
	switch target.(type) {
	case **resource.Quantity, **corev1.ResourceRequirements, **corev1.PersistentVolumeClaimSpec:
		return true
	}
	return false
}
