package podspec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
)

var envName = check.Text(validation.IsRelaxedEnvVarName)

var containerTypes = []check.Entry{
	check.Type[corev1.Container]{Default: defaultContainer, Check: checkContainer, Fields: check.Fields{
		"name":                     check.DNSLabel.Required(),
		"image":                    check.Required,
		"imagePullPolicy":          pullPolicy,
		"envFrom":                  check.Of(checkEnvFrom),
		"terminationMessagePolicy": check.OneOf("File", "FallbackToLogsOnError"),
	}},
	check.Type[corev1.ContainerPort]{
		Default: func(p *corev1.ContainerPort) { check.Default(&p.Protocol, corev1.ProtocolTCP) },
		Fields:  check.Fields{"name": check.PortName, "containerPort": check.Port.Required(), "hostPort": check.Port.Optional(), "protocol": check.Protocol},
	},
	check.Type[corev1.EnvVar]{Fields: check.Fields{"name": envName.Required()}, Check: func(f check.Field, v *corev1.EnvVar) {
		if v.ValueFrom == nil {
			return
		}
		at, sources := f.At("valueFrom"), len(check.Members(*v.ValueFrom))
		at.Want(sources == 1, "", "must specify exactly one of fieldRef, resourceFieldRef, configMapKeyRef and secretKeyRef")
		at.Want(v.Value == "", "", "may not be specified when `value` is not empty")
		checkFieldRef(at.At("fieldRef"), v.ValueFrom.FieldRef, "spec.nodeName", "spec.serviceAccountName", "status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs")
	}},
	check.Type[corev1.ObjectFieldSelector]{Default: func(s *corev1.ObjectFieldSelector) { check.Default(&s.APIVersion, "v1") }},
	check.Type[corev1.ConfigMapKeySelector]{Fields: check.Fields{"key": check.ConfigKey.Required()}, Check: func(f check.Field, s *corev1.ConfigMapKeySelector) {
		f.At("name").Is(&s.Name, check.DNSSubdomain)
	}},
	check.Type[corev1.SecretKeySelector]{Fields: check.Fields{"key": check.ConfigKey.Required()}, Check: func(f check.Field, s *corev1.SecretKeySelector) {
		f.At("name").Is(&s.Name, check.DNSSubdomain)
	}},
	check.Type[corev1.EnvFromSource]{Fields: check.Fields{"prefix": envName}},
	check.Type[corev1.ConfigMapEnvSource]{Check: func(f check.Field, s *corev1.ConfigMapEnvSource) { f.At("name").Is(s.Name, sourceName) }},
	check.Type[corev1.SecretEnvSource]{Check: func(f check.Field, s *corev1.SecretEnvSource) { f.At("name").Is(s.Name, sourceName) }},
	check.Type[corev1.SecurityContext]{
		Fields: check.Fields{"runAsUser": userID, "runAsGroup": userID, "procMount": check.OneOf("Default", "Unmasked")},
		Check: func(f check.Field, c *corev1.SecurityContext) {
			if !ptr.Deref(c.AllowPrivilegeEscalation, true) {
				f.Want(!ptr.Deref(c.Privileged, false), c, "cannot set `allowPrivilegeEscalation` to false and `privileged` to true")
				f.Want(c.Capabilities == nil || !slices.Contains(c.Capabilities.Add, "CAP_SYS_ADMIN"), c, "cannot set `allowPrivilegeEscalation` to false and add CAP_SYS_ADMIN")
			}
		},
	},
}

var (
	pullPolicy = check.OneOf("Always", "IfNotPresent", "Never")
	sourceName = check.Text(func(name string) []string { return apivalidation.NameIsDNSSubdomain(name, true) }).Required()
)

func defaultContainer(c *corev1.Container) {
	check.Default(&c.ImagePullPolicy, defaultPullPolicy(c.Image))
	check.Default(&c.TerminationMessagePath, corev1.TerminationMessagePathDefault)
	check.Default(&c.TerminationMessagePolicy, corev1.TerminationMessageReadFile)
	c.RestartPolicyRules = nil // Its feature gate is off.
}

func defaultPullPolicy(image string) corev1.PullPolicy {
	if named, err := reference.ParseNormalizedNamed(image); err == nil {
		if tagged, ok := reference.TagNameOnly(named).(reference.Tagged); ok && tagged.Tag() == "latest" {
			return corev1.PullAlways
		}
	}
	return corev1.PullIfNotPresent
}

func checkContainer(f check.Field, c *corev1.Container) {
	ports, resized := sets.New[string](), sets.New[string]()
	for i, port := range c.Ports {
		f.At("ports").Index(i).At("name").Unique(port.Name, ports)
	}
	for i, policy := range c.ResizePolicy {
		f.At("resizePolicy").Index(i).Unique(string(policy.ResourceName), resized)
		f.At("resizePolicy").Is(policy.ResourceName, check.OneOf("cpu", "memory").Required())
		f.At("resizePolicy").Is(policy.RestartPolicy, check.OneOf("NotRequired", "RestartContainer").Required())
	}
	for name, probe := range map[string]*corev1.Probe{"livenessProbe": c.LivenessProbe, "startupProbe": c.StartupProbe} {
		if probe != nil {
			f.At(name).At("successThreshold").Want(probe.SuccessThreshold == 1, probe.SuccessThreshold, "must be 1")
		}
	}
	if probe := c.ReadinessProbe; probe != nil {
		f.At("readinessProbe.terminationGracePeriodSeconds").Forbid(probe.TerminationGracePeriodSeconds != nil, "must not be set for readinessProbes")
	}
}

func checkEnvFrom(f check.Field, sources []corev1.EnvFromSource) {
	for _, s := range sources {
		f.Want((s.ConfigMapRef == nil) != (s.SecretRef == nil), "", "must specify exactly one of configMapRef and secretRef")
	}
}

// checkFieldRef checks a reference to a pod's field. It may name the pod's identity, one label or annotation, or one of
// the other paths given.
func checkFieldRef(f check.Field, ref *corev1.ObjectFieldSelector, others ...string) {
	if ref == nil {
		return
	}
	at := f.At("fieldPath")
	name, key, subscripted := strings.Cut(strings.TrimSuffix(ref.FieldPath, "']"), "['")
	switch {
	case ref.APIVersion != "v1":
		at.Invalid(ref.FieldPath, "unsupported pod version: "+ref.APIVersion)
	case subscripted && name == "metadata.labels":
		f.Is(&key, check.QualifiedName)
	case subscripted && name == "metadata.annotations":
		f.Is(new(strings.ToLower(key)), check.QualifiedName)
	default:
		at.Is(ref.FieldPath, check.OneOf(append(others, "metadata.name", "metadata.namespace", "metadata.uid")...).Required())
	}
}

// checkInPod checks what a container shares with the rest of its pod.
func checkInPod(f check.Field, c *corev1.Container, spec *corev1.PodSpec, names, hostPorts, volumes sets.Set[string]) {
	f.At("name").Unique(c.Name, names)
	for i, port := range c.Ports {
		if at := f.At("ports").Index(i).At("hostPort"); port.HostPort != 0 {
			at.Unique(fmt.Sprintf("%s/%s/%d", port.Protocol, port.HostIP, port.HostPort), hostPorts)
			at.Want(!spec.HostNetwork || port.HostPort == port.ContainerPort, port.HostPort, "must match `containerPort` when `hostNetwork` is true")
		}
	}
	checkMounts(f.At("volumeMounts"), c, volumes)
	if c.Lifecycle != nil {
		checkSleep(f.At("lifecycle.postStart"), c.Lifecycle.PostStart, spec)
		checkSleep(f.At("lifecycle.preStop"), c.Lifecycle.PreStop, spec)
	}
	for _, policy := range c.ResizePolicy {
		f.At("resizePolicy").Want(spec.RestartPolicy != corev1.RestartPolicyNever || policy.RestartPolicy == corev1.NotRequired,
			policy.RestartPolicy, "must be 'NotRequired' when `restartPolicy` is 'Never'")
	}
}

func checkInitContainer(f check.Field, c *corev1.Container) {
	if ptr.Deref(c.RestartPolicy, "") != corev1.ContainerRestartPolicyAlways {
		const why = "may not be set for init containers without restartPolicy=Always"
		f.At("lifecycle").Forbid(c.Lifecycle != nil, why)
		f.At("livenessProbe").Forbid(c.LivenessProbe != nil, why)
		f.At("readinessProbe").Forbid(c.ReadinessProbe != nil, why)
		f.At("startupProbe").Forbid(c.StartupProbe != nil, why)
	}
}

func checkMounts(f check.Field, c *corev1.Container, volumes sets.Set[string]) {
	paths := sets.New[string]()
	for i, m := range c.VolumeMounts {
		at := f.Index(i)
		if !volumes.Has(m.Name) {
			f.Add(field.NotFound(at.At("name").Path, m.Name))
		}
		at.At("mountPath").Require(m.MountPath != "")
		at.At("mountPath").Want(!paths.Has(m.MountPath), m.MountPath, "must be unique")
		paths.Insert(m.MountPath)
		at.At("subPathExpr").Want(m.SubPath == "" || m.SubPathExpr == "", m.SubPathExpr, "subPathExpr and subPath are mutually exclusive")
		// A real API server names these fields without the mount's index.
		f.At("subPath").Is(m.SubPath, check.LocalPath)
		f.At("subPathExpr").Is(m.SubPathExpr, check.LocalPath)
		f.At("mountPropagation").Is(m.MountPropagation, check.OneOf("Bidirectional", "HostToContainer", "None"))
		privileged := c.SecurityContext != nil && ptr.Deref(c.SecurityContext.Privileged, false)
		propagation := ptr.Deref(m.MountPropagation, corev1.MountPropagationNone)
		f.At("mountPropagation").Forbid(propagation == corev1.MountPropagationBidirectional && !privileged, "Bidirectional is available only to privileged containers")
		f.At("recursiveReadOnly").Is(m.RecursiveReadOnly, check.OneOf("Disabled", "IfPossible", "Enabled"))
		recursive := ptr.Deref(m.RecursiveReadOnly, corev1.RecursiveReadOnlyDisabled) != corev1.RecursiveReadOnlyDisabled
		f.At("recursiveReadOnly").Forbid(recursive && (!m.ReadOnly || propagation != corev1.MountPropagationNone), "needs readOnly, and no mountPropagation")
	}
}
