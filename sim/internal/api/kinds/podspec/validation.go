package podspec

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

// CheckTemplate checks spec.template of a workload, and that its selector matches it.
func CheckTemplate(p *rules.Problems, template *corev1.PodTemplateSpec, selector *metav1.LabelSelector, policies ...corev1.RestartPolicy) {
	path := rules.Spec.Child("template")
	p.Add(metavalidation.ValidateLabels(template.Labels, path.Child("labels"))...)
	p.Add(apivalidation.ValidateAnnotations(template.Annotations, path.Child("annotations"))...)
	p.Add(Validate(path.Child("spec"), &template.Spec)...)
	p.Add(rules.OneOf(path.Child("spec", "restartPolicy"), template.Spec.RestartPolicy, policies...)...)

	parsed, err := metav1.LabelSelectorAsSelector(selector)
	switch {
	case selector == nil:
		p.Add(field.Required(rules.Spec.Child("selector"), ""))
	case err != nil:
		p.Invalid(rules.Spec.Child("selector"), selector, err.Error())
	case parsed.Empty():
		p.Invalid(rules.Spec.Child("selector"), selector, "empty selector is invalid")
	case !parsed.Matches(labels.Set(template.Labels)):
		p.Invalid(path.Child("metadata", "labels"), template.Labels, "`selector` does not match template `labels`")
	}
}

// Validate checks a pod spec that has its defaults.
func Validate(path *field.Path, spec *corev1.PodSpec) field.ErrorList {
	var p rules.Problems
	volumes := sets.New[string]()
	for i, v := range spec.Volumes {
		at := path.Child("volumes").Index(i)
		p.UniqueLabel(at.Child("name"), v.Name, volumes)
		CheckVolumeSource(&p, at, v.VolumeSource)
	}
	names := sets.New[string]()
	p.Require(path.Child("containers"), len(spec.Containers) > 0)
	for i := range spec.Containers {
		checkContainer(&p, path.Child("containers").Index(i), &spec.Containers[i], names, volumes)
	}
	for i := range spec.InitContainers {
		checkContainer(&p, path.Child("initContainers").Index(i), &spec.InitContainers[i], names, volumes)
	}
	p.Add(rules.OneOf(path.Child("restartPolicy"), spec.RestartPolicy, corev1.RestartPolicyAlways, corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever)...)
	if spec.Hostname != "" {
		p.Invalid(path.Child("hostname"), spec.Hostname, validation.IsDNS1123Label(spec.Hostname)...)
	}
	if spec.Subdomain != "" {
		p.Invalid(path.Child("subdomain"), spec.Subdomain, validation.IsDNS1123Label(spec.Subdomain)...)
	}
	p.Add(metavalidation.ValidateLabels(spec.NodeSelector, path.Child("nodeSelector"))...)
	for i, t := range spec.Tolerations {
		at := path.Child("tolerations").Index(i).Child("operator")
		if t.Operator == corev1.TolerationOpExists && t.Value != "" {
			p.Invalid(at, t.Value, "value must be empty when `operator` is 'Exists'")
		} else if t.Operator != corev1.TolerationOpExists && t.Key == "" {
			p.Invalid(at, t.Operator, "operator must be Exists when `key` is empty, which means \"match all values and all keys\"")
		}
	}
	for i, c := range spec.TopologySpreadConstraints {
		at := path.Child("topologySpreadConstraints").Index(i)
		if c.MaxSkew <= 0 {
			p.Invalid(at.Child("maxSkew"), c.MaxSkew, "must be greater than zero")
		}
		p.Require(at.Child("topologyKey"), c.TopologyKey != "")
		p.Add(rules.OneOf(at.Child("whenUnsatisfiable"), c.WhenUnsatisfiable, corev1.DoNotSchedule, corev1.ScheduleAnyway)...)
	}
	return p.List
}

// CheckVolumeSource checks that a volume has exactly one source, and that the source is valid.
func CheckVolumeSource(p *rules.Problems, path *field.Path, v corev1.VolumeSource) {
	p.Union(path, v, "volume type")
	switch {
	case v.HostPath != nil:
		p.Require(path.Child("hostPath", "path"), v.HostPath.Path != "")
		p.NoBacksteps(path.Child("hostPath", "path"), v.HostPath.Path)
	case v.PersistentVolumeClaim != nil:
		p.Require(path.Child("persistentVolumeClaim", "claimName"), v.PersistentVolumeClaim.ClaimName != "")
	case v.ConfigMap != nil:
		p.Require(path.Child("configMap", "name"), v.ConfigMap.Name != "")
		checkKeyPaths(p, path.Child("configMap", "items"), v.ConfigMap.Items)
	case v.Secret != nil:
		p.Require(path.Child("secret", "secretName"), v.Secret.SecretName != "")
		checkKeyPaths(p, path.Child("secret", "items"), v.Secret.Items)
	case v.DownwardAPI != nil:
		checkDownwardFiles(p, path.Child("downwardAPI", "items"), v.DownwardAPI.Items)
	case v.Projected != nil:
		for i, source := range v.Projected.Sources {
			checkProjection(p, path.Child("projected", "sources").Index(i), source)
		}
	case v.NFS != nil:
		p.Require(path.Child("nfs", "server"), v.NFS.Server != "")
		if !strings.HasPrefix(v.NFS.Path, "/") {
			p.Invalid(path.Child("nfs", "path"), v.NFS.Path, "must be an absolute path")
		}
	case v.Ephemeral != nil:
		p.Require(path.Child("ephemeral", "volumeClaimTemplate"), v.Ephemeral.VolumeClaimTemplate != nil)
	}
}

func checkProjection(p *rules.Problems, path *field.Path, source corev1.VolumeProjection) {
	if source.ConfigMap != nil {
		checkKeyPaths(p, path.Child("configMap", "items"), source.ConfigMap.Items)
	}
	if source.Secret != nil {
		checkKeyPaths(p, path.Child("secret", "items"), source.Secret.Items)
	}
	if source.DownwardAPI != nil {
		checkDownwardFiles(p, path.Child("downwardAPI", "items"), source.DownwardAPI.Items)
	}
	if source.ServiceAccountToken != nil {
		p.LocalPath(path.Child("serviceAccountToken", "path"), source.ServiceAccountToken.Path)
	}
}

func checkKeyPaths(p *rules.Problems, path *field.Path, items []corev1.KeyToPath) {
	for i, item := range items {
		p.Require(path.Index(i).Child("path"), item.Path != "")
		p.LocalPath(path.Index(i).Child("path"), item.Path)
	}
}

func checkDownwardFiles(p *rules.Problems, path *field.Path, items []corev1.DownwardAPIVolumeFile) {
	for i, item := range items {
		p.Require(path.Index(i).Child("path"), item.Path != "")
		p.LocalPath(path.Index(i).Child("path"), item.Path)
	}
}

func checkContainer(p *rules.Problems, path *field.Path, c *corev1.Container, names, volumes sets.Set[string]) {
	p.UniqueLabel(path.Child("name"), c.Name, names)
	p.Require(path.Child("image"), c.Image != "")
	p.Add(rules.OneOf(path.Child("imagePullPolicy"), c.ImagePullPolicy, corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever)...)
	ports := sets.New[string]()
	for i, port := range c.Ports {
		at := path.Child("ports").Index(i)
		p.Invalid(at.Child("containerPort"), port.ContainerPort, validation.IsValidPortNum(int(port.ContainerPort))...)
		if port.Name != "" {
			p.Invalid(at.Child("name"), port.Name, validation.IsValidPortName(port.Name)...)
			p.UniqueLabel(at.Child("name"), port.Name, ports)
		}
	}
	for i, env := range c.Env {
		at := path.Child("env").Index(i)
		p.Invalid(at.Child("name"), env.Name, validation.IsRelaxedEnvVarName(env.Name)...)
		if env.Value != "" && env.ValueFrom != nil {
			p.Invalid(at.Child("valueFrom"), "", "may not be specified when `value` is not empty")
		}
	}
	checkMounts(p, path.Child("volumeMounts"), c.VolumeMounts, volumes)
	for name, request := range c.Resources.Requests {
		at := path.Child("resources", "requests")
		if request.Sign() < 0 {
			p.Invalid(at.Key(string(name)), request.String(), "must be greater than or equal to 0")
		}
		if limit, ok := c.Resources.Limits[name]; ok && request.Cmp(limit) > 0 {
			p.Invalid(at, request.String(), fmt.Sprintf("must be less than or equal to %s limit of %s", name, &limit))
		}
	}
	checkProbe(p, path.Child("startupProbe"), c.StartupProbe, true)
	checkProbe(p, path.Child("livenessProbe"), c.LivenessProbe, true)
	checkProbe(p, path.Child("readinessProbe"), c.ReadinessProbe, false)
}

func checkMounts(p *rules.Problems, path *field.Path, mounts []corev1.VolumeMount, volumes sets.Set[string]) {
	paths := sets.New[string]()
	for i, mount := range mounts {
		at := path.Index(i)
		if !volumes.Has(mount.Name) {
			p.Add(field.NotFound(at.Child("name"), mount.Name))
		}
		p.Require(at.Child("mountPath"), mount.MountPath != "")
		if paths.Has(mount.MountPath) {
			p.Invalid(at.Child("mountPath"), mount.MountPath, "must be unique")
		}
		paths.Insert(mount.MountPath)
		p.LocalPath(at.Child("subPath"), mount.SubPath)
		p.LocalPath(at.Child("subPathExpr"), mount.SubPathExpr)
		if mount.SubPath != "" && mount.SubPathExpr != "" {
			p.Invalid(at.Child("subPathExpr"), mount.SubPathExpr, "subPathExpr and subPath are mutually exclusive")
		}
	}
}

func checkProbe(p *rules.Problems, path *field.Path, probe *corev1.Probe, singleSuccess bool) {
	if probe == nil {
		return
	}
	p.Union(path, probe.ProbeHandler, "handler type")
	p.NonNegative(path.Child("initialDelaySeconds"), &probe.InitialDelaySeconds)
	p.NonNegative(path.Child("timeoutSeconds"), &probe.TimeoutSeconds)
	p.NonNegative(path.Child("periodSeconds"), &probe.PeriodSeconds)
	p.NonNegative(path.Child("failureThreshold"), &probe.FailureThreshold)
	if singleSuccess && probe.SuccessThreshold != 1 {
		p.Invalid(path.Child("successThreshold"), probe.SuccessThreshold, "must be 1")
	}
}
