package kinds

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// podTemplate checks spec.template of a workload, and that its selector matches it.
func (p *problems) podTemplate(template *corev1.PodTemplateSpec, selector *metav1.LabelSelector, policies ...corev1.RestartPolicy) {
	path := specPath.Child("template")
	p.add(metavalidation.ValidateLabels(template.Labels, path.Child("labels"))...)
	p.add(apivalidation.ValidateAnnotations(template.Annotations, path.Child("annotations"))...)
	p.add(validatePodSpec(path.Child("spec"), &template.Spec)...)
	p.add(oneOf(path.Child("spec", "restartPolicy"), template.Spec.RestartPolicy, policies...)...)

	parsed, err := metav1.LabelSelectorAsSelector(selector)
	switch {
	case selector == nil:
		p.add(field.Required(specPath.Child("selector"), ""))
	case err != nil:
		p.invalid(specPath.Child("selector"), selector, err.Error())
	case parsed.Empty():
		p.invalid(specPath.Child("selector"), selector, "empty selector is invalid")
	case !parsed.Matches(labels.Set(template.Labels)):
		p.invalid(path.Child("metadata", "labels"), template.Labels, "`selector` does not match template `labels`")
	}
}

func validatePodSpec(path *field.Path, spec *corev1.PodSpec) field.ErrorList {
	var p problems
	volumes := sets.New[string]()
	for i, v := range spec.Volumes {
		at := path.Child("volumes").Index(i)
		p.uniqueLabel(at.Child("name"), v.Name, volumes)
		p.volumeSource(at, v.VolumeSource)
	}
	names := sets.New[string]()
	p.require(path.Child("containers"), len(spec.Containers) > 0)
	for i := range spec.Containers {
		p.container(path.Child("containers").Index(i), &spec.Containers[i], names, volumes)
	}
	for i := range spec.InitContainers {
		p.container(path.Child("initContainers").Index(i), &spec.InitContainers[i], names, volumes)
	}
	p.add(oneOf(path.Child("restartPolicy"), spec.RestartPolicy, corev1.RestartPolicyAlways, corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever)...)
	if spec.Hostname != "" {
		p.invalid(path.Child("hostname"), spec.Hostname, validation.IsDNS1123Label(spec.Hostname)...)
	}
	if spec.Subdomain != "" {
		p.invalid(path.Child("subdomain"), spec.Subdomain, validation.IsDNS1123Label(spec.Subdomain)...)
	}
	p.add(metavalidation.ValidateLabels(spec.NodeSelector, path.Child("nodeSelector"))...)
	for i, t := range spec.Tolerations {
		at := path.Child("tolerations").Index(i).Child("operator")
		if t.Operator == corev1.TolerationOpExists && t.Value != "" {
			p.invalid(at, t.Value, "value must be empty when `operator` is 'Exists'")
		} else if t.Operator != corev1.TolerationOpExists && t.Key == "" {
			p.invalid(at, t.Operator, "operator must be Exists when `key` is empty, which means \"match all values and all keys\"")
		}
	}
	for i, c := range spec.TopologySpreadConstraints {
		at := path.Child("topologySpreadConstraints").Index(i)
		if c.MaxSkew <= 0 {
			p.invalid(at.Child("maxSkew"), c.MaxSkew, "must be greater than zero")
		}
		p.require(at.Child("topologyKey"), c.TopologyKey != "")
		p.add(oneOf(at.Child("whenUnsatisfiable"), c.WhenUnsatisfiable, corev1.DoNotSchedule, corev1.ScheduleAnyway)...)
	}
	return p.list
}

func (p *problems) volumeSource(path *field.Path, v corev1.VolumeSource) {
	p.union(path, v, "volume type")
	switch {
	case v.HostPath != nil:
		p.require(path.Child("hostPath", "path"), v.HostPath.Path != "")
		p.noBacksteps(path.Child("hostPath", "path"), v.HostPath.Path)
	case v.PersistentVolumeClaim != nil:
		p.require(path.Child("persistentVolumeClaim", "claimName"), v.PersistentVolumeClaim.ClaimName != "")
	case v.ConfigMap != nil:
		p.require(path.Child("configMap", "name"), v.ConfigMap.Name != "")
		p.keyPaths(path.Child("configMap", "items"), v.ConfigMap.Items)
	case v.Secret != nil:
		p.require(path.Child("secret", "secretName"), v.Secret.SecretName != "")
		p.keyPaths(path.Child("secret", "items"), v.Secret.Items)
	case v.DownwardAPI != nil:
		p.downwardFiles(path.Child("downwardAPI", "items"), v.DownwardAPI.Items)
	case v.Projected != nil:
		for i, source := range v.Projected.Sources {
			p.projection(path.Child("projected", "sources").Index(i), source)
		}
	case v.NFS != nil:
		p.require(path.Child("nfs", "server"), v.NFS.Server != "")
		if !strings.HasPrefix(v.NFS.Path, "/") {
			p.invalid(path.Child("nfs", "path"), v.NFS.Path, "must be an absolute path")
		}
	case v.Ephemeral != nil:
		p.require(path.Child("ephemeral", "volumeClaimTemplate"), v.Ephemeral.VolumeClaimTemplate != nil)
	}
}

func (p *problems) projection(path *field.Path, source corev1.VolumeProjection) {
	if source.ConfigMap != nil {
		p.keyPaths(path.Child("configMap", "items"), source.ConfigMap.Items)
	}
	if source.Secret != nil {
		p.keyPaths(path.Child("secret", "items"), source.Secret.Items)
	}
	if source.DownwardAPI != nil {
		p.downwardFiles(path.Child("downwardAPI", "items"), source.DownwardAPI.Items)
	}
	if source.ServiceAccountToken != nil {
		p.descending(path.Child("serviceAccountToken", "path"), source.ServiceAccountToken.Path)
	}
}

func (p *problems) keyPaths(path *field.Path, items []corev1.KeyToPath) {
	for i, item := range items {
		p.require(path.Index(i).Child("path"), item.Path != "")
		p.descending(path.Index(i).Child("path"), item.Path)
	}
}

func (p *problems) downwardFiles(path *field.Path, items []corev1.DownwardAPIVolumeFile) {
	for i, item := range items {
		p.require(path.Index(i).Child("path"), item.Path != "")
		p.descending(path.Index(i).Child("path"), item.Path)
	}
}

// descending checks a path that must stay inside its volume.
func (p *problems) descending(path *field.Path, value string) {
	if strings.HasPrefix(value, "/") {
		p.invalid(path, value, "must be a relative path")
	}
	p.noBacksteps(path, value)
}

func (p *problems) noBacksteps(path *field.Path, value string) {
	if slices.Contains(strings.Split(value, "/"), "..") {
		p.invalid(path, value, "must not contain '..'")
	}
}

func (p *problems) container(path *field.Path, c *corev1.Container, names, volumes sets.Set[string]) {
	p.uniqueLabel(path.Child("name"), c.Name, names)
	p.require(path.Child("image"), c.Image != "")
	p.add(oneOf(path.Child("imagePullPolicy"), c.ImagePullPolicy, corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever)...)
	ports := sets.New[string]()
	for i, port := range c.Ports {
		at := path.Child("ports").Index(i)
		p.invalid(at.Child("containerPort"), port.ContainerPort, validation.IsValidPortNum(int(port.ContainerPort))...)
		if port.Name != "" {
			p.invalid(at.Child("name"), port.Name, validation.IsValidPortName(port.Name)...)
			p.uniqueLabel(at.Child("name"), port.Name, ports)
		}
	}
	for i, env := range c.Env {
		at := path.Child("env").Index(i)
		p.invalid(at.Child("name"), env.Name, validation.IsRelaxedEnvVarName(env.Name)...)
		if env.Value != "" && env.ValueFrom != nil {
			p.invalid(at.Child("valueFrom"), "", "may not be specified when `value` is not empty")
		}
	}
	p.mounts(path.Child("volumeMounts"), c.VolumeMounts, volumes)
	for name, request := range c.Resources.Requests {
		at := path.Child("resources", "requests")
		if request.Sign() < 0 {
			p.invalid(at.Key(string(name)), request.String(), "must be greater than or equal to 0")
		}
		if limit, ok := c.Resources.Limits[name]; ok && request.Cmp(limit) > 0 {
			p.invalid(at, request.String(), fmt.Sprintf("must be less than or equal to %s limit of %s", name, &limit))
		}
	}
	p.probe(path.Child("startupProbe"), c.StartupProbe, true)
	p.probe(path.Child("livenessProbe"), c.LivenessProbe, true)
	p.probe(path.Child("readinessProbe"), c.ReadinessProbe, false)
}

func (p *problems) mounts(path *field.Path, mounts []corev1.VolumeMount, volumes sets.Set[string]) {
	paths := sets.New[string]()
	for i, mount := range mounts {
		at := path.Index(i)
		if !volumes.Has(mount.Name) {
			p.add(field.NotFound(at.Child("name"), mount.Name))
		}
		p.require(at.Child("mountPath"), mount.MountPath != "")
		if paths.Has(mount.MountPath) {
			p.invalid(at.Child("mountPath"), mount.MountPath, "must be unique")
		}
		paths.Insert(mount.MountPath)
		p.descending(at.Child("subPath"), mount.SubPath)
		p.descending(at.Child("subPathExpr"), mount.SubPathExpr)
		if mount.SubPath != "" && mount.SubPathExpr != "" {
			p.invalid(at.Child("subPathExpr"), mount.SubPathExpr, "subPathExpr and subPath are mutually exclusive")
		}
	}
}

func (p *problems) probe(path *field.Path, probe *corev1.Probe, singleSuccess bool) {
	if probe == nil {
		return
	}
	p.union(path, probe.ProbeHandler, "handler type")
	p.nonNegative(path.Child("initialDelaySeconds"), &probe.InitialDelaySeconds)
	p.nonNegative(path.Child("timeoutSeconds"), &probe.TimeoutSeconds)
	p.nonNegative(path.Child("periodSeconds"), &probe.PeriodSeconds)
	p.nonNegative(path.Child("failureThreshold"), &probe.FailureThreshold)
	if singleSuccess && probe.SuccessThreshold != 1 {
		p.invalid(path.Child("successThreshold"), probe.SuccessThreshold, "must be 1")
	}
}
