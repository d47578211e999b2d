// Package podspec defaults and validates the spec of a pod, whether it is a Pod's own or in a workload's template.
package podspec

import (
	"math"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

// Types returns the rules of a pod template and of all that it contains.
func Types() []check.Entry {
	return slices.Concat(podTypes, containerTypes, probeTypes, resourceTypes, schedulingTypes, volumeTypes)
}

var (
	userID     = check.Between(0, math.MaxInt32)
	sysctlName = regexp.MustCompile(`^([a-z0-9]([-_a-z0-9]*[a-z0-9])?[\./])*[a-z0-9]([-_a-z0-9]*[a-z0-9])?$`)
)

var podTypes = []check.Entry{
	check.Type[corev1.PodTemplateSpec]{Check: func(f check.Field, t *corev1.PodTemplateSpec) {
		f.At("labels").Is(t.Labels, check.Labels)
		f.At("annotations").Is(t.Annotations, check.Annotations)
		f.At("spec.ephemeralContainers").Forbid(len(t.Spec.EphemeralContainers) > 0, "ephemeral containers not allowed in pod template")
	}},
	check.Type[corev1.PodSpec]{Default: defaultSpec, Check: checkSpec, Fields: check.Fields{
		"activeDeadlineSeconds": check.Between(1, math.MaxInt32),
		"containers":            check.Required,
		"dnsPolicy":             check.OneOf("ClusterFirstWithHostNet", "ClusterFirst", "Default", "None"),
		"hostname":              check.DNSLabel,
		"nodeName":              check.DNSSubdomain,
		"nodeSelector":          check.Labels,
		"preemptionPolicy":      check.OneOf("PreemptLowerPriority", "Never"),
		"priorityClassName":     check.DNSSubdomain,
		"restartPolicy":         check.OneOf("Always", "OnFailure", "Never"),
		"runtimeClassName":      check.DNSSubdomain,
		"serviceAccountName":    check.DNSSubdomain,
		"subdomain":             check.DNSLabel,
		"volumes":               check.Skip,
	}},
	check.Type[corev1.PodOS]{Check: func(f check.Field, system *corev1.PodOS) {
		if f.At("name").Require(system.Name != "") {
			f.Is(system.Name, check.OneOf("linux", "windows"))
		}
	}},
	check.Type[corev1.PodReadinessGate]{Fields: check.Fields{"conditionType": check.QualifiedName.Required()}},
	check.Type[corev1.HostAlias]{Fields: check.Fields{"ip": check.IP.Required(), "hostnames": check.DNSSubdomain}},
	check.Type[corev1.PodDNSConfig]{
		Fields: check.Fields{"nameservers": check.IP, "searches": check.Text(func(name string) []string {
			if name == "." {
				return nil
			}
			return validation.IsDNS1123SubdomainWithUnderscore(strings.TrimSuffix(name, "."))
		})},
		Check: func(f check.Field, c *corev1.PodDNSConfig) {
			f.At("nameservers").Want(len(c.Nameservers) <= 3, c.Nameservers, "must not have more than 3 nameservers")
			f.At("searches").Want(len(c.Searches) <= 32, c.Searches, "must not have more than 32 search paths")
			for i, option := range c.Options {
				f.At("options").Index(i).Require(option.Name != "")
			}
		},
	},
	check.Type[corev1.PodSecurityContext]{
		Fields: check.Fields{
			"fsGroup": userID, "runAsUser": userID, "runAsGroup": userID, "supplementalGroups": userID,
			"fsGroupChangePolicy":      check.OneOf("Always", "OnRootMismatch"),
			"seLinuxChangePolicy":      check.OneOf("MountOption", "Recursive"),
			"supplementalGroupsPolicy": check.OneOf("Merge", "Strict"),
		},
		Check: func(f check.Field, c *corev1.PodSecurityContext) {
			names := sets.New[string]()
			for i, s := range c.Sysctls {
				at := f.At("sysctls").Index(i).At("name")
				at.Want(len(s.Name) <= 253 && sysctlName.MatchString(s.Name), s.Name, "must have at most 253 characters and match "+sysctlName.String())
				at.Unique(s.Name, names)
			}
		},
	},
	check.Type[corev1.SeccompProfile]{Fields: check.Fields{"type": profileType}, Check: func(f check.Field, p *corev1.SeccompProfile) {
		checkProfile(f, string(p.Type), p.LocalhostProfile, check.LocalPath)
	}},
	check.Type[corev1.AppArmorProfile]{Fields: check.Fields{"type": profileType}, Check: func(f check.Field, p *corev1.AppArmorProfile) {
		checkProfile(f, string(p.Type), p.LocalhostProfile, check.All(check.NotEmpty, Trimmed))
	}},
}

var profileType = check.OneOf("Localhost", "RuntimeDefault", "Unconfined").Required()

// Trimmed is the rule that a text neither begins nor ends with white space.
var Trimmed = check.Matches(func(s string) bool { return s == strings.TrimSpace(s) }, "must not have leading or trailing whitespace")

func checkProfile(f check.Field, kind string, profile *string, format check.Rule) {
	if at := f.At("localhostProfile"); kind == "Localhost" {
		at.Is(profile, format.Required())
	} else {
		at.Want(profile == nil, profile, "can only be set when the type is Localhost")
	}
}

func defaultSpec(spec *corev1.PodSpec) {
	check.Default(&spec.DNSPolicy, corev1.DNSClusterFirst)
	check.Default(&spec.RestartPolicy, corev1.RestartPolicyAlways)
	for i, c := range spec.InitContainers {
		if c.RestartPolicy != nil && *c.RestartPolicy != corev1.ContainerRestartPolicyAlways {
			spec.InitContainers[i].RestartPolicy = nil // The feature gate for any other policy is off.
		}
	}
	check.Default(&spec.SchedulerName, corev1.DefaultSchedulerName)
	check.Default(&spec.SecurityContext, &corev1.PodSecurityContext{})
	check.Default(&spec.TerminationGracePeriodSeconds, new(int64(corev1.DefaultTerminationGracePeriodSeconds)))
	check.Default(&spec.ServiceAccountName, spec.DeprecatedServiceAccount)
	spec.DeprecatedServiceAccount = spec.ServiceAccountName
	spec.HostnameOverride = nil // Its feature gate is off.
}

func checkSpec(f check.Field, spec *corev1.PodSpec) {
	// A volume that is not valid cannot be mounted either.
	volumes := sets.New[string]()
	for i := range spec.Volumes {
		at, v := f.At("volumes").Index(i), &spec.Volumes[i]
		if f.Passes(func() { at.Walk(v); at.At("name").Unique(v.Name, volumes.Clone()) }) {
			volumes.Insert(v.Name)
		}
	}
	names, hostPorts := sets.New[string](), sets.New[string]()
	for i := range spec.Containers {
		at, c := f.At("containers").Index(i), &spec.Containers[i]
		checkInPod(at, c, spec, names, hostPorts, volumes)
		at.At("restartPolicy").Forbid(c.RestartPolicy != nil, "may not be set for non-init containers")
	}
	for i := range spec.InitContainers {
		at, c := f.At("initContainers").Index(i), &spec.InitContainers[i]
		checkInPod(at, c, spec, names, sets.New[string](), volumes)
		checkInitContainer(at, c)
	}
	if spec.DNSPolicy == corev1.DNSNone && f.At("dnsConfig").Require(spec.DNSConfig != nil, "must be given when dnsPolicy is None") {
		f.At("dnsConfig.nameservers").Is(spec.DNSConfig.Nameservers, check.Required)
	}
	f.At("shareProcessNamespace").Want(!spec.HostPID || !ptr.Deref(spec.ShareProcessNamespace, false), true, "may not be set together with hostPID")
	for i, s := range spec.SecurityContext.Sysctls {
		f.At("securityContext.sysctls").Index(i).At("name").Want(!spec.HostNetwork || !strings.HasPrefix(s.Name, "net."), s.Name, "may not be specified when 'hostNetwork' is true")
	}
	gates := sets.New[string]()
	for i, gate := range spec.SchedulingGates {
		f.At("schedulingGates").Index(i).Is(gate.Name, check.QualifiedName.Required())
		f.At("schedulingGates").Index(i).Unique(gate.Name, gates)
	}
	checkSpread(f.At("topologySpreadConstraints"), spec.TopologySpreadConstraints)
}

// Containers returns a pod's init containers and then its others, to be changed in place.
func Containers(spec *corev1.PodSpec) (all []*corev1.Container) {
	for _, list := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	return all
}

// ImagesCell lists a template's images for kubectl get.
func ImagesCell(template *corev1.PodTemplateSpec) string {
	var images []string
	for _, c := range template.Spec.Containers {
		images = append(images, c.Image)
	}
	return rules.OrNone(images...)
}
