// Package job is the Jobs in which the agent works on a backup volume: what they look like, and what came of them.
package job

import (
	"cmp"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8slabels "k8s.io/apimachinery/pkg/labels"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
)

// Kind is a subcommand of `holdfast-agent backup`.
type Kind string

// The kinds.
const (
	Check   Kind = "check"
	Take    Kind = "take"
	Erase   Kind = "erase"
	Serve   Kind = "give"
	Receive Kind = "accept"
	List    Kind = "list"
)

// StreamPort is where a pod that gives, accepts or lists listens.
const StreamPort = render.PeerPort

const (
	labelKind = "app.kubernetes.io/component"
	mount     = "/backup"
	// gateMember is never met, so a Service that selects the members' labels sends no client to a Job's pod.
	gateMember = "etcd.holdfast.dev/member"
)

// Spec is one errand.
type Spec struct {
	render.Names
	Kind Kind
	// ID tells the order from others of its kind. When it changes, the Job is another.
	ID          string
	Image       string
	Claim, Path string
	// OnlyBackups is true if the claim holds nobody else's files. Only then does the pod have an fsGroup, for which the kubelet
	// changes the owner of every file on the volume.
	OnlyBackups bool
	// Capacity, unless it is zero, bounds what the volume may hold.
	Capacity int64
	// ClientKey is the fingerprint of the key that may connect, for the kinds that serve.
	ClientKey string
	Args      []string
	// Secrets are mounted, each with a flag that says where.
	Secrets []Secret
	// Cluster gives the pod its place, its user, its labels and its annotations. With none, it may run wherever the
	// volume is.
	Cluster *v1alpha1.EtcdCluster
	Owners  []metav1.OwnerReference
}

// Secret need not exist.
type Secret struct{ Flag, Name string }

// JobName is the same for the same order.
func (o Spec) JobName() string {
	return fmt.Sprintf("%s-%s-%.10s", o.Name, o.Kind, protocol.Digest(o.ID, o.Claim, o.Path, o.ClientKey))
}

// Job is tried once. Whoever ordered it decides on another attempt.
func (o Spec) Job() *batchv1.Job {
	labels := o.BackupLabels()
	labels[labelKind] = string(o.Kind)
	template := &v1alpha1.PodTemplate{Spec: v1alpha1.PodSpec{Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}}}}
	if o.Cluster != nil {
		template = cmp.Or(o.Cluster.Spec.PodTemplate.DeepCopy(), &v1alpha1.PodTemplate{})
	}
	user := template.Spec
	podMeta := metav1.ObjectMeta{Labels: k8slabels.Merge(template.Metadata.Labels, labels), Annotations: template.Metadata.Annotations}
	readOnly := o.Kind == Serve || o.Kind == List
	pod := corev1.PodSpec{
		RestartPolicy:  corev1.RestartPolicyNever,
		ReadinessGates: []corev1.PodReadinessGate{{ConditionType: gateMember}},
		Volumes: []corev1.Volume{{Name: "backup", VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: o.Claim},
		}}},
		SecurityContext: o.security(user.SecurityContext),
		NodeSelector:    user.NodeSelector, Tolerations: user.Tolerations, ImagePullSecrets: user.ImagePullSecrets,
		AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
	}
	if user.Affinity != nil && user.Affinity.NodeAffinity != nil {
		pod.Affinity = &corev1.Affinity{NodeAffinity: user.Affinity.NodeAffinity}
	}
	agent := render.RestrictedContainer(string(o.Kind), o.Image, resources(), corev1.VolumeMount{Name: "backup", MountPath: mount, ReadOnly: readOnly})
	agent.Command = o.command()
	for _, secret := range o.Secrets {
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: secret.Flag, VolumeSource: corev1.VolumeSource{
			Secret: &corev1.SecretVolumeSource{SecretName: secret.Name, Optional: new(true)},
		}})
		agent.VolumeMounts = append(agent.VolumeMounts, corev1.VolumeMount{Name: secret.Flag, MountPath: "/" + secret.Flag, ReadOnly: true})
		agent.Command = append(agent.Command, fmt.Sprintf("--%s=/%[1]s", secret.Flag))
	}
	pod.Containers = []corev1.Container{agent}
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: o.Namespace, Name: o.JobName(), Labels: labels, OwnerReferences: o.Owners},
		Spec:       batchv1.JobSpec{BackoffLimit: new(int32(0)), Template: corev1.PodTemplateSpec{ObjectMeta: podMeta, Spec: pod}},
	}
}

// WithFSGroup is the order to follow one that has found its volume [protocol.Vacant].
func (o Spec) WithFSGroup() Spec {
	o.OnlyBackups, o.ID = true, o.ID+"/own"
	return o
}

func (o Spec) security(user *corev1.PodSecurityContext) *corev1.PodSecurityContext {
	s := render.PodSecurity(user)
	if !o.OnlyBackups {
		render.KeepOwners(s)
	}
	return s
}

func (o Spec) command() []string {
	command := slices.Concat([]string{
		render.AgentPath, "backup", string(o.Kind), "--volume=" + mount, "--result=" + corev1.TerminationMessagePathDefault,
		"--path=" + render.EscapeArgument(o.Path), fmt.Sprint("--capacity=", o.Capacity),
	}, o.Args)
	if o.ClientKey != "" {
		command = append(command, "--client="+render.EscapeArgument(o.ClientKey), "--listen="+render.Address("", StreamPort), "--probe="+render.Address("", render.ProbePort))
	}
	return command
}

// resources are the same for every size of database, and satisfy a quota that demands requests and limits.
func resources() *corev1.ResourceRequirements {
	return &corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("64Mi")},
		Limits:   corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1"), corev1.ResourceMemory: resource.MustParse("192Mi")},
	}
}

// Capacity is the bound for the claim that a spec describes. A claim of the user's may state any size for its volume.
func Capacity(spec v1alpha1.Claim, claim *corev1.PersistentVolumeClaim) int64 {
	switch {
	case spec.ClaimName != "" && spec.VolumeSize == nil:
		return 0
	case spec.ClaimName != "":
		return spec.VolumeSize.Value()
	case claim.Status.Phase != corev1.ClaimBound || slices.ContainsFunc(claim.Status.Conditions, func(c corev1.PersistentVolumeClaimCondition) bool {
		return c.Type == corev1.PersistentVolumeClaimFileSystemResizePending
	}):
		// It has this size once the Job has mounted it.
		return claim.Spec.Resources.Requests.Storage().Value()
	}
	return claim.Status.Capacity.Storage().Value()
}
