// Package backup is the controller of EtcdBackups. It works on all the backups that name one cluster together, whether
// or not that cluster exists, and runs one Job at a time on each claim. Which backups there should be is for the
// cluster's own controller to say.
package backup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/job"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// annotationLocation holds CLAIM/ID from before the first Job. A copy of the object, as a backup tool makes, therefore
// finds the snapshot again, while a later backup of the same name gets another file.
const annotationLocation = "etcd.holdfast.dev/place"

// Settings are the same for every backup.
type Settings struct {
	Image string
	// Poll is the manager's --poll; attempts to erase are two of them apart. Patience is how long a pod may take to start.
	Poll, StallTimeout time.Duration
}

type observation struct {
	now   time.Time
	names render.Names
	// cluster is nil if there is none.
	cluster *v1alpha1.EtcdCluster
	// backups are those at the front of the queue, and those that have Jobs.
	backups []v1alpha1.EtcdBackup
	// claims are those of the backups that are not at rest.
	claims map[string]*corev1.PersistentVolumeClaim
	jobs   job.Statuses
	// uninstalling is true while the CRD is being deleted, which is nobody's consent to erase a snapshot.
	uninstalling bool
	// refusal is why an earlier decision on this observation could not make its Job.
	refusal string
}

type decision struct {
	chains []action.Chain
	// statuses are by name, for each of those that is not at rest.
	statuses map[string]v1alpha1.EtcdBackupStatus
}

type decider struct {
	observation
	Settings
	wanted job.Wanted
	out    decision
	// busyClaims holds the claims for which this decision has ordered a Job.
	busyClaims map[string]bool
}

// item is one backup under decision.
type item struct {
	*v1alpha1.EtcdBackup
	kube.Conditions
	status      *v1alpha1.EtcdBackupStatus
	claim, path string
}

func decide(o observation, s Settings) decision {
	d := &decider{observation: o, Settings: s, wanted: job.Wanted{Statuses: o.jobs}, busyClaims: map[string]bool{}}
	d.out.statuses = map[string]v1alpha1.EtcdBackupStatus{}
	queue := slices.DeleteFunc(slices.Clone(o.backups), func(b v1alpha1.EtcdBackup) bool { return finished(&b) })
	slices.SortFunc(queue, func(a, b v1alpha1.EtcdBackup) int { return queueOrder(&a, &b) })
	for _, b := range queue {
		it := item{EtcdBackup: &b, status: b.Status.DeepCopy()}
		it.Conditions = kube.Conditions{List: &it.status.Conditions, Generation: b.Generation, Now: o.now}
		it.claim, it.path = locationOf(&b)
		if b.DeletionTimestamp != nil {
			d.erase(it)
		} else {
			d.take(it)
		}
		d.out.statuses[b.Name] = *it.status
	}
	d.out.chains = append(d.out.chains, d.wanted.Chains()...)
	return d.out
}

func finished(b *v1alpha1.EtcdBackup) bool {
	if b.DeletionTimestamp != nil {
		return !controllerutil.ContainsFinalizer(b, v1alpha1.Finalizer)
	}
	return meta.IsStatusConditionTrue(b.Status.Conditions, v1alpha1.ConditionComplete) || meta.IsStatusConditionTrue(b.Status.Conditions, v1alpha1.ConditionFailed)
}

// locationOf is empty for a backup that has not begun. The path is always one of the backup's own name.
func locationOf(b *v1alpha1.EtcdBackup) (claim, path string) {
	claim, id, ok := strings.Cut(b.Annotations[annotationLocation], "/")
	if !ok || claim == "" || len(id) != idLength || strings.Trim(id, "0123456789abcdef") != "" {
		return "", ""
	}
	return claim, fmt.Sprintf("%s/%s-%s.db", b.Spec.ClusterName, b.Name, id)
}

func (d *decider) jobSpec(it item, kind job.Kind, id string) job.Spec {
	return job.Spec{
		Names: d.names, Kind: kind, ID: string(it.UID) + id, Image: d.Image, Cluster: d.cluster,
		Claim: it.claim, Path: it.path, OnlyBackups: render.HoldsOnlyBackups(d.claims[it.claim]),
	}
}

// runJob orders a Job when its claim is free. Until the Job has ended, waiting says how it stands.
func (d *decider) runJob(o job.Spec) (runJob job.Status, why, message string) {
	if _, exists := d.jobs[o.JobName()]; !exists {
		for _, other := range d.jobs {
			if other.Claim() == o.Claim && other.Active() {
				why, message = other.Obstacle(d.now, d.StallTimeout)
				return runJob, cmp.Or(why, reason.Queued), cmp.Or(message, "Another Job is working on claim "+o.Claim)
			}
		}
		if d.busyClaims[o.Claim] {
			return runJob, reason.Queued, "Another Job is working on claim " + o.Claim
		}
		d.busyClaims[o.Claim] = true
	}
	runJob = d.wanted.Add(o)
	if runJob.Job == nil && d.refusal != "" {
		return runJob, reason.PodRefused, fmt.Sprintf("Job %s was not created: %s", o.JobName(), kube.Truncate(d.refusal))
	}
	why, message = runJob.Obstacle(d.now, d.StallTimeout)
	return runJob, cmp.Or(why, reason.Running), cmp.Or(message, "Job "+o.JobName()+" is at work")
}

// erase lets a backup go once its snapshot has. With its claim gone or going, as in a namespace that is being deleted,
// there is nothing to erase.
func (d *decider) erase(it item) {
	if claim := d.claims[it.claim]; claim != nil && claim.DeletionTimestamp == nil && !d.uninstalling {
		run, why, message := d.runJob(d.jobSpec(it, job.Erase, ""))
		result, _, ended := run.Result()
		if result.Failure != nil {
			d.wanted.Retry(run, d.now, 2*d.Poll)
			why, message = reason.EraseFailed, kube.Truncate(result.Failure.Detail)
		}
		if !ended || result.Failure != nil {
			if why != reason.Running && why != reason.Queued {
				it.Set(v1alpha1.ConditionDeletionBlocked, true, why, message+". To give up the backup and leave its file, remove its finalizer")
			}
			return
		}
	}
	released := it.DeepCopy()
	controllerutil.RemoveFinalizer(released, v1alpha1.Finalizer)
	d.patch(it, released)
}

func (d *decider) patch(it item, to *v1alpha1.EtcdBackup) {
	d.out.chains = append(d.out.chains, action.Chain{Actions: []action.Action{action.Patch{From: it.EtcdBackup, To: to}}})
}

func (it item) wait(why, message string) {
	it.Set(v1alpha1.ConditionComplete, false, why, message)
	it.Set(v1alpha1.ConditionFailed, false, reason.AsExpected, "")
}

func (it item) fail(why, format string, args ...any) {
	it.Set(v1alpha1.ConditionComplete, false, why, fmt.Sprintf(format, args...))
	it.Set(v1alpha1.ConditionFailed, true, why, fmt.Sprintf(format, args...))
	it.status.Time = new(metav1.NewMicroTime(it.Now))
}
