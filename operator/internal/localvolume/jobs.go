package localvolume

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

const (
	// maxRunning is the most Jobs that one set runs at a time.
	maxRunning = 32
	// startSeconds is how long a Job may take to start. It also limits how long a check may run, whereas a wipe has no
	// time limit.
	startSeconds = 120
)

// run creates, if it is missing, a Job in which the agent checks or wipes a path, and returns true once that has
// succeeded. A failure stays in the status until then, even while the next attempt runs.
func (d *decider) run(name, verb string, at slot, failure string) bool {
	job := d.jobs[name]
	d.needed[name] = true
	switch {
	case job == nil && d.running < maxRunning:
		d.running++
		d.do(action.Create{Object: d.job(name, verb, at)})
	case job != nil && d.cannotStart(job):
		d.problem(at, failure, "Job %s/%s has no running pod: see that the node is up and has the directory %s, and that the namespace allows host paths", d.Namespace, name, d.rootOf(at.path))
		return false
	case job == nil || job.DeletionTimestamp != nil || !finished(job):
	case succeeded(job):
		d.busy = true
		return true
	default:
		d.needed[name] = !d.expired(job)
		d.problem(at, failure, "%s", cmp.Or(strings.TrimSpace(d.failures[name]), "Job "+d.Namespace+"/"+name+" failed: see that the node is up and has the directory "+d.rootOf(at.path)))
		return false
	}
	for _, old := range d.set.Status.Problems {
		if old.Node == at.node && old.Path == at.path && old.Reason == failure {
			d.problem(at, failure, "%s", old.Message)
			return false
		}
	}
	d.busy = true
	return false
}

func (d *decider) cannotStart(job *batchv1.Job) bool {
	idle := job.Status.Succeeded == 0 && (job.Status.Ready == nil || *job.Status.Ready == 0)
	return idle && !finished(job) && d.now.Sub(job.CreationTimestamp.Time) > startSeconds*time.Second
}

func (d *decider) dropJobs() {
	for _, name := range slices.Sorted(maps.Keys(d.jobs)) {
		if job := d.jobs[name]; !d.needed[name] && job.DeletionTimestamp == nil {
			d.do(action.Delete{Object: job, AnyVersion: true})
		}
	}
}

// noteExit records why a Job's agent failed, and counts the Job as ended once the agent has exited. A sidecar that a
// webhook has added could otherwise keep the Job running.
func (o observation) noteExit(pod *corev1.Pod) {
	job := o.jobs[pod.Labels[batchv1.JobNameLabel]]
	if job == nil || !metav1.IsControlledBy(pod, job) {
		return
	}
	exit := kube.Exit(pod, job.Spec.Template.Spec.Containers[0].Name)
	if exit == nil {
		return
	}
	ending := batchv1.JobCondition{Type: batchv1.JobComplete, Status: corev1.ConditionTrue, LastTransitionTime: exit.FinishedAt}
	if exit.ExitCode != 0 {
		ending.Type, o.failures[job.Name] = batchv1.JobFailed, exit.Message
	}
	if !finished(job) && len(pod.Status.ContainerStatuses) > 1 {
		job.Status.Conditions = append(job.Status.Conditions, ending)
	}
}

func finished(job *batchv1.Job) bool { return kube.JobEnding(job) != nil }
func succeeded(job *batchv1.Job) bool {
	return finished(job) && kube.JobEnding(job).Type == batchv1.JobComplete
}

func (d *decider) expired(job *batchv1.Job) bool {
	return d.now.Sub(kube.JobEnding(job).LastTransitionTime.Time) > 2*d.Poll
}

// job builds the Job that checks or wipes a path. It mounts the allowed root and not the path itself, because the
// kubelet would follow a symbolic link, and the agent does not.
func (d *decider) job(name, verb string, at slot) *batchv1.Job {
	const mount = "/root-of-volumes"
	root := d.rootOf(at.path)
	labels := map[string]string{v1alpha1.LabelVolumeSet: d.set.Name, "app.kubernetes.io/managed-by": "holdfast"}
	resources := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("500m"), corev1.ResourceMemory: resource.MustParse("256Mi")}
	job := &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: name, Labels: labels},
		Spec: batchv1.JobSpec{
			BackoffLimit: new(int32(0)),
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec: corev1.PodSpec{
					NodeName:                     at.node,
					RestartPolicy:                corev1.RestartPolicyNever,
					Tolerations:                  []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
					AutomountServiceAccountToken: new(false),
					Volumes: []corev1.Volume{{Name: "root", VolumeSource: corev1.VolumeSource{
						HostPath: &corev1.HostPathVolumeSource{Path: root, Type: new(corev1.HostPathDirectory)},
					}}},
					Containers: []corev1.Container{{
						Name:                     verb,
						Image:                    d.Image,
						Command:                  []string{render.AgentPath, verb, "--root=" + mount, "--path=" + render.EscapeArgument(strings.TrimPrefix(at.path, root+"/"))},
						VolumeMounts:             []corev1.VolumeMount{{Name: "root", MountPath: mount, ReadOnly: verb == "check"}},
						TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
						Resources: corev1.ResourceRequirements{
							Limits:   resources,
							Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1m"), corev1.ResourceMemory: resource.MustParse("16Mi")},
						},
						SecurityContext: &corev1.SecurityContext{
							RunAsUser:                new(int64(0)),
							AllowPrivilegeEscalation: new(false),
							ReadOnlyRootFilesystem:   new(true),
							Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}, Add: []corev1.Capability{"DAC_OVERRIDE", "FOWNER"}},
						},
					}},
				},
			},
		},
	}
	if verb == "check" {
		job.Spec.ActiveDeadlineSeconds = new(int64(startSeconds))
	}
	return job
}
