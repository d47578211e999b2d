package invariant

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/history"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
)

// CheckConvergence checks that a cluster has reached its spec, or that a status condition explains why not with a
// problem that the scenario has caused. In the second case, obstacle is that condition's reason. The verdict is
// undecided only if nothing is wrong but the etcd members have not been queried.
func CheckConvergence(h recorder.History, c recorder.Cluster) (obstacle string, v Verdict) {
	e := finalState{h: h, Cluster: c, changes: h.Changes.Of(c)}
	var last recorder.Change
	e.object, last = recorder.Last[*v1alpha1.EtcdCluster](e.changes)
	var lacks string
	switch {
	case e.object == nil:
		// There is no EtcdCluster yet, since the members still belong to an older operator.
		return "", v
	case last.Gone:
		lacks = e.leftovers()
	case e.object.Status.ObservedGeneration != e.object.Generation:
		lacks = "status is of an older spec"
	default:
		if lacks = e.specDifference(); lacks != "" {
			if obstacle = e.obstacle(); obstacle != "" {
				lacks = cmp.Or(e.falselyReady(), e.workBesideObstacle(obstacle))
			}
		}
	}
	if lacks != "" {
		v.breaks(Convergence, "cluster %s has not reached its spec: %s; and the scenario has caused nothing that status names: %s", c.Key.Name, lacks, history.DescribeConditions(e.object.Status.Conditions))
	} else if c.Reading == nil {
		v.undecided("cluster %s was not read", c.Key.Name)
	}
	return obstacle, v
}

// finalState is the state of a cluster at the end of the history. Its methods that return a string describe what is wrong, or
// return an empty one.
type finalState struct {
	recorder.Cluster
	h       recorder.History
	changes recorder.Changes
	object  *v1alpha1.EtcdCluster
}

func (e finalState) leftovers() string {
	// Leftovers are not checked after an unfinished or reverted migration, since those objects are the older
	// operator's.
	if phase := history.MigrationPhase(e.object); e.Reading == nil || e.Abandoned || phase != "" && phase != "Finished" {
		return ""
	}
	if left := Leftovers(e.object, e.Reading.Objects, history.StorageOf(e.object).DeletionPolicy == v1alpha1.DeletionRetain); len(left) > 0 {
		return fmt.Sprint("it has been deleted, and has left ", left)
	}
	return ""
}

// Leftovers returns those objects of a deleted cluster that should have been removed. Each is given as its kind and name.
// Secrets may stay if the data does, on retained claims or on the user's own storage.
func Leftovers(cluster *v1alpha1.EtcdCluster, objects []string, claimsStay bool) []string {
	isClaim := func(name string) bool { return strings.HasPrefix(name, "PersistentVolumeClaim ") }
	storage := history.StorageOf(cluster)
	usersOwn := storage.ClaimName != "" || storage.Volume != nil && storage.Volume.EmptyDir == nil && storage.Volume.Ephemeral == nil
	dataStays := usersOwn || claimsStay && slices.ContainsFunc(objects, isClaim)
	return slices.DeleteFunc(slices.Clone(objects), func(name string) bool {
		return claimsStay && isClaim(name) || dataStays && strings.HasPrefix(name, "Secret ")
	})
}

// mayListen reports whether the spec allows a member to listen with TLS or, if encrypted is false, in plain text. Without
// spec.tls, plain text is allowed only for a cluster that once turned TLS off or came from an older operator.
func (e finalState) mayListen(encrypted bool) bool {
	if tls := e.object.Spec.TLS; tls != nil {
		return encrypted != tls.Refused()
	}
	for _, earlier := range recorder.States[*v1alpha1.EtcdCluster](e.changes) {
		if earlier.Spec.TLS.Refused() || history.MigrationPhase(earlier) != "" {
			return true
		}
	}
	return encrypted
}

func (e finalState) wantedPods() []string {
	var names []string
	for ordinal := range *e.object.Spec.Size {
		names = append(names, fmt.Sprint(e.Key.Name, "-", ordinal))
	}
	return names
}

// specDifference describes the first way in which the cluster differs from its spec.
func (e finalState) specDifference() string {
	if e.object.DeletionTimestamp != nil {
		return "it is being deleted"
	}
	wanted, pods := e.wantedPods(), recorder.Existing[*corev1.Pod](e.changes)
	if len(pods) != len(wanted) {
		return fmt.Sprintf("it has %d pods", len(pods))
	}
	for _, pod := range pods {
		if lacks := e.unlikeSpec(pod); lacks != "" {
			return "pod " + pod.Name + " " + lacks
		}
	}
	for _, lacks := range []string{e.claimsUnlikeSpec(), e.unfinishedWork(), e.continuousUnlikeSpec(), e.falselyReady(), e.statusBehind(), e.accessUnlikeSpec()} {
		if lacks != "" {
			return lacks
		}
	}
	if e.Reading != nil {
		for _, pod := range wanted {
			view := e.Reading.Members[pod].View
			if voters := slices.Sorted(maps.Keys(view.Voters)); !slices.Equal(voters, wanted) || view.Learners > 0 {
				return fmt.Sprintf("%s has the voters %v and %d learners", pod, voters, view.Learners)
			}
		}
	}
	return ""
}

func (e finalState) unlikeSpec(pod *corev1.Pod) string {
	spec, etcd := e.object.Spec, pod.Spec.Containers[0]
	encrypted := slices.ContainsFunc(etcd.Command, func(arg string) bool {
		return strings.HasPrefix(arg, "--listen-client-urls=https:") && !strings.Contains(arg, "http:")
	})
	switch {
	case !recorder.Ready(pod):
		return "is not ready"
	case !strings.HasSuffix(etcd.Image, ":v"+strings.TrimPrefix(spec.Version, "v")):
		return "runs " + etcd.Image
	case !e.mayListen(encrypted):
		return "does not listen as spec.tls says"
	}
	for _, option := range spec.EtcdOptions {
		// Options with a dollar sign are not compared, since the operator doubles it to keep the kubelet from expanding
		// it.
		if !slices.Contains(etcd.Command, option) && !strings.Contains(option, "$") {
			return "lacks the option " + option
		}
	}
	if spec.PodTemplate != nil {
		for key, value := range spec.PodTemplate.Metadata.Labels {
			if _, has := pod.Labels[key]; !has || pod.Labels[key] != value && !strings.Contains(key, "/") {
				return "lacks the label " + key + "=" + value
			}
		}
		for _, variable := range spec.PodTemplate.Spec.Env {
			if !slices.ContainsFunc(etcd.Env, func(has corev1.EnvVar) bool { return has.Name == variable.Name && has.Value == variable.Value }) {
				return "lacks the variable " + variable.Name
			}
		}
	}
	return ""
}

// ownClaims returns the claims that the operator has made for the members that the spec asks for.
func (e finalState) ownClaims() []*corev1.PersistentVolumeClaim {
	return slices.DeleteFunc(recorder.Existing[*corev1.PersistentVolumeClaim](e.changes), func(claim *corev1.PersistentVolumeClaim) bool {
		storage := history.StorageOf(e.object)
		return storage.VolumeSize == nil || storage.ClaimName != "" || storage.Volume != nil || !slices.Contains(e.wantedPods(), history.MemberOf(claim))
	})
}

func (e finalState) claimsUnlikeSpec() string {
	storage := history.StorageOf(e.object)
	for _, claim := range e.ownClaims() {
		class := claim.Spec.StorageClassName
		switch has := claim.Status.Capacity.Storage(); {
		case has.Cmp(*storage.VolumeSize) < 0:
			return fmt.Sprintf("claim %s has %s", claim.Name, has)
		case storage.AutoGrow != nil && e.object.Status.Storage.VolumeSize != nil && has.Cmp(*e.object.Status.Storage.VolumeSize) < 0:
			return fmt.Sprintf("claim %s has %s, which is less than status says", claim.Name, has)
		case storage.StorageClassName != nil && (class == nil || *class != *storage.StorageClassName):
			return "claim " + claim.Name + " is of another class"
		}
	}
	for _, claim := range recorder.Existing[*corev1.PersistentVolumeClaim](e.changes) {
		surplus := *e.object.Spec.Size > 0 && !slices.Contains(e.wantedPods(), history.MemberOf(claim))
		if surplus && (storage.WhenScaled == v1alpha1.ScaleDelete || claim.DeletionTimestamp != nil) {
			return "claim " + claim.Name + " has yet to go"
		}
	}
	return ""
}

// unfinishedWork describes a request, a backup or a Job that is still under way. A backup may fail, since faults can cause that, but
// it must not hang. A cluster of size 0 takes no backups, and is not checked.
func (e finalState) unfinishedWork() string {
	if *e.object.Spec.Size == 0 {
		return ""
	}
	for _, request := range []string{history.AnnotationRestore, history.AnnotationVerify} {
		if e.object.Annotations[request] != "" {
			return "the request " + request + " still stands"
		}
	}
	for _, b := range recorder.Existing[*v1alpha1.EtcdBackup](e.changes) {
		if b.DeletionTimestamp != nil || !history.BackupComplete(b) && !meta.IsStatusConditionTrue(b.Status.Conditions, v1alpha1.ConditionFailed) {
			return "backup " + b.Name + " is under way: " + history.DescribeConditions(b.Status.Conditions)
		}
	}
	return e.remainingJob()
}

// remainingJob describes a Job that should end and has not. That of continuous backup never ends.
func (e finalState) remainingJob() string {
	for _, job := range recorder.Existing[*batchv1.Job](e.h.Changes) {
		if job.Namespace == e.Key.Namespace && strings.HasPrefix(job.Labels[v1alpha1.LabelCluster], e.Key.Name+".") && !history.IsWriter(job, e.Key) {
			return "Job " + job.Name + " is still there"
		}
	}
	return ""
}

// continuousUnlikeSpec requires one Job of continuous backup with one pod that runs, or none if the spec asks for none.
func (e finalState) continuousUnlikeSpec() string {
	jobs, pods := history.Writers[*batchv1.Job](e.h, e.Cluster), history.Writers[*corev1.Pod](e.h, e.Cluster)
	running := slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !recorder.Running(pod) })
	wanted := 0
	if history.Continuous(e.object) && *e.object.Spec.Size > 0 {
		wanted = 1
	}
	if len(jobs) != wanted || len(running) != wanted || wanted == 1 && (jobs[0].DeletionTimestamp != nil || running[0].DeletionTimestamp != nil) {
		return fmt.Sprintf("continuous backup has %d Jobs and %d pods that run, and needs %d that will stay", len(jobs), len(running), wanted)
	}
	return ""
}

// falselyReady describes a member that does not serve although status says Ready, or returns "". It uses the members'
// own responses, since status may be older than the last fault.
func (e finalState) falselyReady() string {
	if e.Reading == nil || !meta.IsStatusConditionTrue(e.object.Status.Conditions, v1alpha1.ConditionReady) {
		return ""
	}
	for _, pod := range e.wantedPods() {
		if _, serves := e.Reading.Members[pod]; !serves {
			return "status says Ready, and " + pod + " does not serve"
		}
	}
	return ""
}

// statusBehind returns a complaint unless status says that the cluster has reached its spec, since that is what users
// wait for. It is called for a cluster that has.
func (e finalState) statusBehind() string {
	conditions := e.object.Status.Conditions
	if history.ReasonOf(conditions, v1alpha1.ConditionProgressing) != "Reconciled" || meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionReady) != (*e.object.Spec.Size > 0) {
		return "status does not say that it has"
	}
	return ""
}
