// Package podspec defaults and validates the spec of a pod, whether it is a Pod's own or in a workload's template.
package podspec

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

// DefaultPod fills in the defaults of a Pod: those of any pod spec, and those that a template does not get.
func DefaultPod(pod *corev1.Pod) {
	Default(&pod.Spec)
	rules.Default(&pod.Spec.EnableServiceLinks, new(true))
	for _, c := range containersOf(&pod.Spec) {
		for name, limit := range c.Resources.Limits {
			if _, ok := c.Resources.Requests[name]; ok {
				continue
			}
			if c.Resources.Requests == nil {
				c.Resources.Requests = corev1.ResourceList{}
			}
			c.Resources.Requests[name] = limit.DeepCopy()
		}
	}
	if len(pod.Status.PodIPs) == 0 && pod.Status.PodIP != "" {
		pod.Status.PodIPs = []corev1.PodIP{{IP: pod.Status.PodIP}}
	}
}

func containersOf(spec *corev1.PodSpec) []*corev1.Container {
	var all []*corev1.Container
	for _, list := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	return all
}

// Default fills in the defaults of a pod spec.
func Default(spec *corev1.PodSpec) {
	rules.Default(&spec.DNSPolicy, corev1.DNSClusterFirst)
	rules.Default(&spec.RestartPolicy, corev1.RestartPolicyAlways)
	rules.Default(&spec.SchedulerName, corev1.DefaultSchedulerName)
	rules.Default(&spec.SecurityContext, &corev1.PodSecurityContext{})
	rules.Default(&spec.TerminationGracePeriodSeconds, new(int64(corev1.DefaultTerminationGracePeriodSeconds)))
	rules.Default(&spec.ServiceAccountName, spec.DeprecatedServiceAccount)
	spec.DeprecatedServiceAccount = spec.ServiceAccountName
	for _, c := range containersOf(spec) {
		defaultContainer(c)
	}
	for i := range spec.Volumes {
		defaultVolumeSource(&spec.Volumes[i].VolumeSource)
	}
}

func defaultContainer(c *corev1.Container) {
	rules.Default(&c.ImagePullPolicy, pullPolicy(c.Image))
	rules.Default(&c.TerminationMessagePath, corev1.TerminationMessagePathDefault)
	rules.Default(&c.TerminationMessagePolicy, corev1.TerminationMessageReadFile)
	for i := range c.Ports {
		rules.Default(&c.Ports[i].Protocol, corev1.ProtocolTCP)
	}
	for _, env := range c.Env {
		if env.ValueFrom != nil {
			defaultFieldRef(env.ValueFrom.FieldRef)
		}
	}
	for _, probe := range []*corev1.Probe{c.StartupProbe, c.LivenessProbe, c.ReadinessProbe} {
		if probe == nil {
			continue
		}
		rules.Default(&probe.TimeoutSeconds, 1)
		rules.Default(&probe.PeriodSeconds, 10)
		rules.Default(&probe.SuccessThreshold, 1)
		rules.Default(&probe.FailureThreshold, 3)
		if probe.HTTPGet != nil {
			rules.Default(&probe.HTTPGet.Path, "/")
			rules.Default(&probe.HTTPGet.Scheme, corev1.URISchemeHTTP)
		}
		if probe.GRPC != nil {
			rules.Default(&probe.GRPC.Service, new(""))
		}
	}
}

func pullPolicy(image string) corev1.PullPolicy {
	name, _, pinned := strings.Cut(image, "@")
	_, tag, tagged := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	if tag == "latest" || !tagged && !pinned {
		return corev1.PullAlways
	}
	return corev1.PullIfNotPresent
}

func defaultVolumeSource(v *corev1.VolumeSource) {
	const fileMode int32 = 0o644
	switch {
	case *v == corev1.VolumeSource{}:
		v.EmptyDir = &corev1.EmptyDirVolumeSource{}
	case v.ConfigMap != nil:
		rules.Default(&v.ConfigMap.DefaultMode, new(fileMode))
	case v.Secret != nil:
		rules.Default(&v.Secret.DefaultMode, new(fileMode))
	case v.DownwardAPI != nil:
		rules.Default(&v.DownwardAPI.DefaultMode, new(fileMode))
		defaultDownwardFiles(v.DownwardAPI.Items)
	case v.Projected != nil:
		rules.Default(&v.Projected.DefaultMode, new(fileMode))
		for _, source := range v.Projected.Sources {
			if source.DownwardAPI != nil {
				defaultDownwardFiles(source.DownwardAPI.Items)
			}
			if source.ServiceAccountToken != nil {
				rules.Default(&source.ServiceAccountToken.ExpirationSeconds, new(int64(3600)))
			}
		}
	case v.HostPath != nil:
		rules.Default(&v.HostPath.Type, new(corev1.HostPathUnset))
	case v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil:
		rules.Default(&v.Ephemeral.VolumeClaimTemplate.Spec.VolumeMode, new(corev1.PersistentVolumeFilesystem))
	}
}

func defaultDownwardFiles(files []corev1.DownwardAPIVolumeFile) {
	for _, file := range files {
		defaultFieldRef(file.FieldRef)
	}
}

func defaultFieldRef(ref *corev1.ObjectFieldSelector) {
	if ref != nil {
		rules.Default(&ref.APIVersion, "v1")
	}
}

// ImagesCell lists a template's images for kubectl get.
func ImagesCell(template *corev1.PodTemplateSpec) string {
	var images []string
	for _, c := range template.Spec.Containers {
		images = append(images, c.Image)
	}
	return rules.OrNone(images...)
}
