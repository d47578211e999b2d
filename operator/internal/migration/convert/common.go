package convert

import (
	"regexp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
)

// repositoryPattern repeats the CRD's rule, so that an error can name the old field.
var repositoryPattern = regexp.MustCompile(`^([A-Za-z0-9.-]+(:[0-9]+)?/)?[a-z0-9][a-z0-9._/-]*$`)

// leastVolume repeats the CRD's bound for a member's volume.
const leastVolume = "512Mi"

func (c *conversion) size(f fields) {
	c.out.Spec.Size = take[*int32](f, "size")
	if size := c.out.Spec.Size; size == nil {
		c.remark(f.at("size"), "is missing, so the cluster gets 3 members")
	} else if *size < 0 || *size > render.MaxMembers {
		c.fail(f.at("size"), "is %d, and must be from 0 to %d", *size, render.MaxMembers)
	}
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

// roomForMember raises a volume size that is below the CRD's minimum. The old cluster can have run with such a size
// only on storage that did not enforce it.
func (c *conversion) roomForMember(field string, size *resource.Quantity) {
	if least := resource.MustParse(leastVolume); size != nil && size.Sign() > 0 && size.Cmp(least) < 0 {
		c.lose(field, "%s has no room for etcd's log, so the members get %s", size, leastVolume)
		*size = least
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

// className returns a pointer to a storage class's name, or nil if it is empty. The old APIs could not tell an empty
// class from one that was left out.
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
