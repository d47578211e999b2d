package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/state"
)

// AgentPath is where the operator's image has the agent.
const AgentPath = "/usr/local/bin/holdfast-agent"

const (
	dataPath  = "/var/lib/etcd"
	binPath   = "/holdfast/bin"
	planPath  = "/holdfast/plan"
	nonRootID = int64(65532)
	// etcdMetricsPort is where etcd serves metrics and health, on loopback. The agent proxies the probe port to it.
	etcdMetricsPort = 2382
)

const (
	binVolume = "holdfast-bin"
	// annotationEvictable lists the emptyDirs that need not keep the cluster autoscaler from moving a pod.
	annotationEvictable = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
)

// healthPath returns 200 if the member can serve a linearizable read, whether or not the database is full.
const healthPath = "/health?exclude=NOSPACE"

var podName = []corev1.EnvVar{{Name: "POD_NAME", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}}}

func podTemplate(n Names, s state.AppliedSpec, agentImage string) corev1.PodTemplateSpec {
	user := s.Process.Pod.DeepCopy()
	asksForGroup := user.Spec.SecurityContext != nil && user.Spec.SecurityContext.FSGroup != nil
	security := PodSecurity(user.Spec.SecurityContext)
	if s.Storage.UsersClaim() != "" && !asksForGroup {
		KeepOwners(security)
	}
	bin := corev1.VolumeMount{Name: binVolume, MountPath: binPath}
	data := corev1.VolumeMount{Name: DataVolume, MountPath: dataPath}
	if s.Storage.Volume != nil || s.Storage.ClaimName != "" || s.Storage.VolumeSize != nil {
		data.SubPathExpr = "$(POD_NAME)"
	}

	inits := []corev1.Container{RestrictedContainer("install-agent", agentImage, user.Spec.Resources, bin)}
	inits[0].Command = []string{AgentPath, "install", "--to=" + binPath + "/holdfast-agent"}
	if s.Storage.Volume != nil && s.Storage.Volume.HostPath != nil {
		// The kubelet makes the pod's directory as root, and applies no fsGroup to a host path.
		prepare := RestrictedContainer("prepare-volume", agentImage, user.Spec.Resources, data)
		prepare.Command = []string{AgentPath, "prepare", "--volume=" + dataPath,
			fmt.Sprint("--user=", *security.RunAsUser), fmt.Sprint("--group=", *security.RunAsGroup)}
		prepare.SecurityContext.RunAsUser, prepare.SecurityContext.RunAsNonRoot = new(int64(0)), new(false)
		prepare.SecurityContext.Capabilities.Add = []corev1.Capability{"CHOWN"}
		inits = append(inits, prepare)
	}

	etcd := RestrictedContainer(Container, s.Process.Repository+":"+s.Process.Version, user.Spec.Resources,
		data, bin, corev1.VolumeMount{Name: "holdfast-plan", MountPath: planPath, ReadOnly: true})
	etcd.Command = command(n, s)
	etcd.Ports = []corev1.ContainerPort{
		{Name: "client", ContainerPort: ClientPort}, {Name: "peer", ContainerPort: PeerPort}, {Name: "metrics", ContainerPort: ProbePort},
	}
	addProbes(&etcd, s.Process.Version)

	pod := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{
			Labels: overlay(overlay(n.labels(), user.Metadata.Labels), n.Selector()),
			Annotations: overlay(overlay(map[string]string{annotationEvictable: evictable(user.Spec)}, user.Metadata.Annotations), map[string]string{
				annotationRevision: digest(s.Process), annotationLayout: strconv.Itoa(s.Layout),
			}),
		},
		Spec: corev1.PodSpec{
			InitContainers:               inits,
			Containers:                   []corev1.Container{etcd},
			Volumes:                      volumes(n, s.Storage),
			SecurityContext:              security,
			Affinity:                     affinity(n, user.Spec.Affinity),
			NodeSelector:                 user.Spec.NodeSelector,
			Tolerations:                  user.Spec.Tolerations,
			TopologySpreadConstraints:    user.Spec.TopologySpreadConstraints,
			PriorityClassName:            user.Spec.PriorityClassName,
			SchedulerName:                user.Spec.SchedulerName,
			ImagePullSecrets:             user.Spec.ImagePullSecrets,
			AutomountServiceAccountToken: new(false),
			// Service links are off because a Service named etcd-anything would add variables that etcd reads as its
			// own settings.
			EnableServiceLinks: new(false),
		},
	}
	if s.Process.Restart != "" {
		pod.Annotations[annotationRestartedAt] = s.Process.Restart
	}
	mountCertificates(n, &pod, s.Process.TLS)
	addToPod(&pod.Spec, user.Spec)
	return pod
}

// RestrictedContainer returns a container that meets the restricted Pod Security level, with a root file system that is
// read-only.
func RestrictedContainer(name, image string, resources *corev1.ResourceRequirements, mounts ...corev1.VolumeMount) corev1.Container {
	c := corev1.Container{
		Name:                     name,
		Image:                    image,
		Env:                      podName,
		VolumeMounts:             mounts,
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
	if resources != nil {
		c.Resources = *resources
	}
	return c
}

// command returns the command of etcd's container: the agent, followed by etcd and its flags. etcd listens on 0.0.0.0,
// which in Go covers both address families.
func command(n Names, s state.AppliedSpec) []string {
	args := []string{
		binPath + "/holdfast-agent", "run",
		"--cluster=" + n.String(), "--member=$(POD_NAME)",
		"--volume=" + dataPath, "--plan=" + planPath + "/" + protocol.PlanFile, "--scratch=" + binPath,
		"--listen=" + Address("", ProbePort),
		"--", "/usr/local/bin/etcd",
		"--name=$(POD_NAME)",
		"--listen-metrics-urls=http://" + Address("127.0.0.1", etcdMetricsPort),
		"--advertise-client-urls=" + s.Process.Scheme() + "://" + Address(n.Host("$(POD_NAME)", s.Domain), ClientPort),
		"--initial-advertise-peer-urls=" + n.PeerURL(s.Process.Scheme(), "$(POD_NAME)", s.Domain),
		// Compaction is on by default, because etcd would otherwise keep every revision until its quota stops it.
		"--auto-compaction-retention=1h",
	}
	args = slices.Concat(args, corruptionCheck(s.Process), listenFlags(s.Process))
	for _, option := range s.Process.Options {
		args = append(args, EscapeArgument(option))
	}
	return args
}

// corruptionCheck returns the flag that has the leader compare the members' data each hour, unless the options have it.
// etcd 3.5 knows it only as experimental, 3.7 only as stable, and 3.6 refuses to be given both.
func corruptionCheck(p state.Process) []string {
	const flag = "corrupt-check-time="
	switch {
	case slices.ContainsFunc(p.Options, func(option string) bool { return strings.Contains(option, flag) }):
		return nil
	case strings.HasPrefix(p.Version, "v3.5."):
		return []string{"--experimental-" + flag + "1h"}
	}
	return []string{"--" + flag + "1h"}
}

// EscapeArgument keeps the kubelet from expanding $(VAR) in an argument.
func EscapeArgument(arg string) string { return strings.ReplaceAll(arg, "$", "$$") }

// addProbes gives etcd's container its startup, liveness and readiness probes. Liveness depends on neither quorum nor
// alarms, and a start may take any time.
func addProbes(c *corev1.Container, etcdVersion string) {
	const alive = "/health?serializable=true&exclude=NOSPACE&exclude=CORRUPT"
	const tenYears = 10 * 365 * 24 * 60 * 60
	probe := func(path string, period, failures int32) *corev1.Probe {
		return &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromString("metrics")}},
			PeriodSeconds: period, TimeoutSeconds: 10, FailureThreshold: failures,
		}
	}
	ready := "/readyz"
	if v, err := version.ParseGeneric(etcdVersion); err == nil && v.LessThan(version.MustParseGeneric("3.5.11")) {
		ready = healthPath
	}
	c.StartupProbe, c.LivenessProbe, c.ReadinessProbe = probe(alive, 1, tenYears), probe(alive, 10, 6), probe(ready, 1, 3)
	c.ReadinessProbe.TimeoutSeconds = 5
}

func volumes(n Names, s state.Storage) []corev1.Volume {
	emptyDir := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
	all := []corev1.Volume{
		{Name: binVolume, VolumeSource: emptyDir},
		{Name: "holdfast-plan", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
			LocalObjectReference: corev1.LocalObjectReference{Name: n.ConfigMapName()},
		}}},
	}
	data := corev1.Volume{Name: DataVolume, VolumeSource: emptyDir}
	switch {
	case s.Volume != nil:
		data.VolumeSource = *s.Volume
	case s.ClaimName != "":
		data.VolumeSource = corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: s.ClaimName}}
	case s.VolumeSize != nil:
		return all
	}
	return append(all, data)
}

// PodSecurity fills a pod's security context with non-root defaults, and returns it. It changes its argument, which may
// be nil.
func PodSecurity(user *corev1.PodSecurityContext) *corev1.PodSecurityContext {
	s := cmp.Or(user, &corev1.PodSecurityContext{})
	s.RunAsUser = cmp.Or(s.RunAsUser, new(nonRootID))
	s.RunAsGroup = cmp.Or(s.RunAsGroup, new(nonRootID))
	s.FSGroup = cmp.Or(s.FSGroup, new(nonRootID))
	s.FSGroupChangePolicy = cmp.Or(s.FSGroupChangePolicy, new(corev1.FSGroupChangeOnRootMismatch))
	s.RunAsNonRoot = cmp.Or(s.RunAsNonRoot, new(*s.RunAsUser != 0))
	s.SeccompProfile = cmp.Or(s.SeccompProfile, &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault})
	return s
}

// KeepOwners turns a pod's fsGroup into a supplemental group, so that the kubelet does not change the group of every
// file on the pod's volumes.
func KeepOwners(s *corev1.PodSecurityContext) {
	s.SupplementalGroups, s.FSGroup, s.FSGroupChangePolicy = append(s.SupplementalGroups, *s.FSGroup), nil, nil
}

func affinity(n Names, user *corev1.Affinity) *corev1.Affinity {
	a := cmp.Or(user, &corev1.Affinity{})
	a.PodAntiAffinity = cmp.Or(a.PodAntiAffinity, &corev1.PodAntiAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{
			Weight: 100,
			PodAffinityTerm: corev1.PodAffinityTerm{
				TopologyKey:   corev1.LabelHostname,
				LabelSelector: &metav1.LabelSelector{MatchLabels: n.Selector()},
			},
		}},
	})
	return a
}
