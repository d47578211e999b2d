package convert

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/legacy"
)

// coreOSSpec reads the spec of any release of the CoreOS operator. Its objects had no schema, so one object can mix the
// fields of several releases.
func (c *conversion) coreOSSpec(f fields) {
	c.size(f)
	if c.api == legacy.ThirdParty {
		c.version(f, "3.1.8")
	} else {
		c.version(f, "3.2.13")
	}
	repository, early := take[string](f, "repository"), take[string](f, "baseImage")
	field := f.at("repository")
	if repository == "" {
		field = f.at("baseImage")
	} else if early != "" && early != repository {
		c.lose(f.at("baseImage"), "repository is given too, and took its place")
	}
	c.repository(field, cmp.Or(repository, early, "quay.io/coreos/etcd"))
	if take[bool](f, "paused") {
		c.lose(f.at("paused"), "it stopped the old operator and left the members running, and Holdfast has no such state")
	}
	f.within("TLS", c.staticTLS)
	f.within("pod", c.coreOSPod)
	f.within("backup", c.backup)
	f.drop("restore", "the cluster would start empty: copy the snapshot to a claim, and name it in spec.restore.claimName and path")
	if _, ok := f.remove("selfHosted"); ok {
		c.lose(f.at("selfHosted"), "Holdfast needs a working Kubernetes, so it cannot run the etcd beneath it")
	}
}

func (c *conversion) coreOSPod(f fields) {
	c.podMetadata(f)
	c.scheduling(f)
	if apart, pod := take[bool](f, "antiAffinity"), c.out.Spec.PodTemplate; apart && pod != nil && pod.Spec.Affinity != nil {
		c.remark(f.at("antiAffinity"), "left out, since the old operator ignores it beside affinity")
	} else if apart {
		c.keepApart()
	}
	if resources := take[*corev1.ResourceRequirements](f, "resources"); resources != nil {
		if len(resources.Claims) > 0 {
			c.lose(f.at("resources.claims"), "the pods have no resource claims")
		}
		if resources.Claims = nil; len(resources.Limits)+len(resources.Requests) > 0 {
			c.pod().Spec.Resources = resources
		}
	}
	if security := take[*corev1.PodSecurityContext](f, "securityContext"); security != nil {
		c.pod().Spec.SecurityContext = security
	}
	f.within("pv", func(f fields) {
		c.out.Spec.Storage = &v1alpha1.Storage{Claim: c.megabyteClaim(f)}
		c.roomForMember(f.at("volumeSizeInMB"), c.out.Spec.Storage.VolumeSize)
	})
	if spec := take[*corev1.PersistentVolumeClaimSpec](f, "persistentVolumeClaimSpec"); spec != nil {
		if c.out.Spec.Storage != nil {
			c.lose(f.at("pv"), "persistentVolumeClaimSpec is given too, and took its place")
		}
		c.out.Spec.Storage = &v1alpha1.Storage{Claim: c.claimSpec(f.at("persistentVolumeClaimSpec"), *spec)}
	}
	for i, variable := range take[[]corev1.EnvVar](f, "etcdEnv") {
		c.variable(fmt.Sprintf("%s[%d]", f.at("etcdEnv"), i), variable)
	}
	f.drop("busyboxImage", "no container waits for DNS")
	f.drop("DNSTimeoutInSecond", "no container waits for DNS")
	f.drop("ClusterDomain", "the domain is the same for every cluster: start the operator with --cluster-domain")
	f.drop("automountServiceAccountToken", "the pods never get a token")
}

func (c *conversion) claimSpec(field string, spec corev1.PersistentVolumeClaimSpec) v1alpha1.Claim {
	size := spec.Resources.Requests[corev1.ResourceStorage]
	c.checkSize(field+".resources.requests.storage", &size)
	c.roomForMember(field+".resources.requests.storage", &size)
	claim := v1alpha1.Claim{VolumeSize: &size, StorageClassName: spec.StorageClassName}
	for i, mode := range spec.AccessModes {
		if claim.AccessModes == "" && (mode != corev1.ReadOnlyMany || i == len(spec.AccessModes)-1) {
			claim.AccessModes = c.accessMode(field+".accessModes", mode)
		} else {
			c.lose(fmt.Sprintf("%s.accessModes[%d]", field, i), "a claim gets one mode, the first that can write")
		}
	}
	if len(spec.Resources.Limits) > 0 || len(spec.Resources.Requests) > 1 {
		c.lose(field+".resources", "only requests.storage has an effect on a claim")
	}
	if spec.VolumeName != "" {
		c.lose(field+".volumeName", "one volume cannot serve every member's claim: use a selector")
	}
	if spec.VolumeMode != nil && *spec.VolumeMode != corev1.PersistentVolumeFilesystem {
		c.fail(field+".volumeMode", "etcd needs a file system")
	}
	spec.AccessModes, spec.Resources, spec.StorageClassName, spec.VolumeName, spec.VolumeMode = nil, corev1.VolumeResourceRequirements{}, nil, "", nil
	if !equality.Semantic.DeepEqual(spec, corev1.PersistentVolumeClaimSpec{}) {
		claim.VolumeClaimTemplate = &v1alpha1.ClaimTemplate{Spec: spec}
	}
	return claim
}

// megabyteClaim converts the old operator's pv field to a PVC. That operator treated volumeSizeInMB as mebibytes.
func (c *conversion) megabyteClaim(f fields) v1alpha1.Claim {
	size := resource.NewQuantity(int64(take[int32](f, "volumeSizeInMB"))<<20, resource.BinarySI)
	c.checkSize(f.at("volumeSizeInMB"), size)
	return v1alpha1.Claim{VolumeSize: size, StorageClassName: className(take[string](f, "storageClass"))}
}
