package job

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// Status is what is known of one Job. Job is nil before it is made, and for a pod that has outlived its Job.
type Status struct {
	Job *batchv1.Job
	Pod *corev1.Pod
	// Warning is the latest warning event of the Job, or of its pod, while that does not run.
	Warning string
}

// Kind is empty for the zero value.
func (r Status) Kind() Kind { return Kind(r.template().Labels[labelKind]) }

// Claim is the one that the pod mounts.
func (r Status) Claim() string {
	for _, v := range r.template().Spec.Volumes {
		if v.PersistentVolumeClaim != nil {
			return v.PersistentVolumeClaim.ClaimName
		}
	}
	return ""
}

// Path is the one that the agent was given.
func (r Status) Path() string {
	for _, c := range r.template().Spec.Containers {
		for _, arg := range c.Command {
			if path, ok := strings.CutPrefix(arg, "--path="); ok && c.Name == string(r.Kind()) {
				return path
			}
		}
	}
	return ""
}

func (r Status) template() corev1.PodTemplateSpec {
	switch {
	case r.Job != nil:
		return r.Job.Spec.Template
	case r.Pod != nil:
		return corev1.PodTemplateSpec{ObjectMeta: r.Pod.ObjectMeta, Spec: r.Pod.Spec}
	}
	return corev1.PodTemplateSpec{}
}

func (r Status) exit() *corev1.ContainerStateTerminated {
	if r.Pod == nil {
		return nil
	}
	return kube.Exit(r.Pod, string(r.Kind()))
}

// Result is false until the Job has ended. An end with no word from the agent is an interruption, whatever the Job says.
func (r Status) Result() (result protocol.JobResult, ended time.Time, ok bool) {
	var cause string
	if exit := r.exit(); exit != nil {
		if json.Unmarshal([]byte(exit.Message), &result) == nil && result.Version == protocol.Version {
			return result, exit.FinishedAt.Time, true
		}
		ended, cause = exit.FinishedAt.Time, strings.TrimSpace(fmt.Sprintf("its container ended with %s and code %d %s", exit.Reason, exit.ExitCode, exit.Message))
	} else if r.Job != nil && kube.JobEnding(r.Job) != nil {
		ended, cause = kube.JobEnding(r.Job).LastTransitionTime.Time, "its pod was deleted or evicted"
	} else {
		return result, ended, false
	}
	return protocol.JobResult{Failure: protocol.Failuref(protocol.Interrupted, "%s", cause)}, ended, true
}

// Active says whether the run has, or may yet get, a running agent.
func (r Status) Active() bool {
	_, _, ended := r.Result()
	return !ended && (r.Job != nil || r.Pod != nil && r.Pod.Status.Phase != corev1.PodFailed)
}

// Obstacle says why the Job does not run: at once if its pod is refused, and else when it has had the given time.
func (r Status) Obstacle(now time.Time, stallTimeout time.Duration) (why, message string) {
	switch {
	case r.Job == nil || !r.Active():
		return "", ""
	case r.Pod == nil && r.Warning != "":
		return reason.PodRefused, fmt.Sprintf("The pod of Job %s was not created: %s", r.Job.Name, kube.Truncate(r.Warning))
	case r.Pod != nil && r.Pod.Status.Phase == corev1.PodRunning || now.Sub(r.Job.CreationTimestamp.Time) < stallTimeout:
		return "", ""
	}
	cause := r.Warning
	if r.Pod != nil {
		cause = cmp.Or(kube.Unschedulable(r.Pod), cause)
	}
	return reason.PodStuck, fmt.Sprintf("The pod of Job %s has not started (%s): see that claim %s is bound and can be mounted", r.Job.Name, cmp.Or(kube.Truncate(cause), "no cause is given"), r.Claim())
}
