package convert

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
)

// etcdIOSpec reads the spec of operator.etcd.io.
func (c *conversion) etcdIOSpec(f fields) {
	c.size(f)
	c.version(f, "")
	if version := c.out.Spec.Version; c.Version == "" && !strings.HasPrefix(version, "v") {
		c.remark(f.at("version"), "the old operator used the image tag %s, and Holdfast uses v%[1]s: see that the repository has it", printable(version))
	}
	c.repository(f.at("imageRegistry"), take[string](f, "imageRegistry"))
	if c.out.Spec.ImageRepository == "" {
		c.remark(f.at("imageRegistry"), "is missing, so the image comes from gcr.io/etcd-development/etcd: if the old operator ran with --image-registry, put that in imageRepository")
	}
	f.within("storageSpec", c.storageSpec)
	f.within("podTemplate", func(f fields) {
		f.within("metadata", c.podMetadata)
		f.within("spec", c.scheduling)
	})
	f.within("tls", c.providedTLS)

	options := take[[]string](f, "etcdOptions")
	for i := 0; i < len(options); i++ {
		field, option := fmt.Sprintf("%s[%d]", f.at("etcdOptions"), i), strings.TrimSpace(options[i])
		// A flag and its value may be two separate items of the list.
		if !strings.ContainsAny(option, "= ") && i+1 < len(options) && !strings.HasPrefix(options[i+1], "-") {
			i++
			option += "=" + options[i]
		}
		c.option(field, option)
	}
}

func (c *conversion) storageSpec(f fields) {
	claim := v1alpha1.Claim{
		AccessModes:      c.accessMode(f.at("accessModes"), take[corev1.PersistentVolumeAccessMode](f, "accessModes")),
		StorageClassName: className(take[string](f, "storageClassName")),
		VolumeSize:       take[*resource.Quantity](f, "volumeSizeRequest"),
	}
	// The old operator's Go types write a size that was left out as "0".
	if limit := take[*resource.Quantity](f, "volumeSizeLimit"); limit != nil && !limit.IsZero() && (claim.VolumeSize == nil || !limit.Equal(*claim.VolumeSize)) {
		c.lose(f.at("volumeSizeLimit"), "Kubernetes gives a claim's limit no effect: volumeSize is the size")
	}
	name := take[string](f, "pvcName")
	switch shared := claim.AccessModes == corev1.ReadWriteMany; {
	case shared && name == "":
		c.fail(f.at("pvcName"), "is missing, and ReadWriteMany needs it")
	case shared:
		if claim.StorageClassName != nil {
			c.lose(f.at("storageClassName"), "claim %s exists, and has its class", printable(name))
		}
		claim.ClaimName, claim.StorageClassName = name, nil
		if claim.VolumeSize != nil && claim.VolumeSize.IsZero() {
			claim.VolumeSize = nil
		}
	case name != "":
		c.lose(f.at("pvcName"), "the old operator used it only with ReadWriteMany")
	}
	if claim.ClaimName == "" || claim.VolumeSize != nil {
		c.checkSize(f.at("volumeSizeRequest"), claim.VolumeSize)
		c.roomForMember(f.at("volumeSizeRequest"), claim.VolumeSize)
	}
	c.out.Spec.Storage = &v1alpha1.Storage{Claim: claim}
}
