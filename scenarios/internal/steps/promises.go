package steps

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/traffic"
)

// Each promise has one error.
var (
	errDurable     = errors.New("broken promise Durable")
	errOneHistory  = errors.New("broken promise One history")
	errQuorum      = errors.New("broken promise Quorum")
	errConsent     = errors.New("broken promise Consent")
	errConvergence = errors.New("broken promise Convergence")
	errRest        = errors.New("broken promise Rest")
)

// ErrInconclusive is a check that could not be made. It is never joined with a promise that was seen to be broken.
var ErrInconclusive = errors.New("inconclusive")

// Cause names the promise that an error has broken, so that like failures can be told from others. It is empty if a step
// failed for a reason of its own.
func Cause(err error) string {
	for _, promise := range []error{errOneHistory, errDurable, errQuorum, errConsent, errConvergence, errRest} {
		if !errors.Is(err, promise) {
			continue
		}
		if stuck, ok := errors.AsType[stuckError](err); ok {
			return fmt.Sprintf("%v, at %s", promise, stuck.summary)
		}
		return promise.Error()
	}
	return ""
}

// CheckPromises ends the faults, and holds every cluster of the scenario to the six promises.
func (s *Scene) CheckPromises() error {
	if err := s.endFaults(); err != nil {
		return err
	}
	var open error
	for _, c := range s.subjects {
		c.stopClients()
		serves, err := s.convergence(c)
		found := []error{err}
		if serves {
			found = append(found, s.durable(c), s.sameHashes(c), s.rest(c))
		}
		found = append(found, s.linearizable(c, serves), c.witness.judge())
		if err := errors.Join(slices.DeleteFunc(slices.Clone(found), func(err error) bool { return errors.Is(err, ErrInconclusive) })...); err != nil {
			return err
		}
		open = errors.Join(open, errors.Join(found...))
	}
	return open
}

// judge checks the promises that rest on what has happened.
func (w *witness) judge() error { return errors.Join(oneHistory(w), quorum(w), consent(w)) }

// convergence says whether the cluster serves, or else finds that a condition names what stands in the way.
func (s *Scene) convergence(c *subject) (serves bool, err error) {
	passing := []string{"Starting", "Stopping", "PodMissing", "NotServing"}
	err = s.eventually("the spec to be reached, or a condition to say why not", func() error {
		cluster, err := s.read(c)
		if err != nil {
			return client.IgnoreNotFound(err)
		}
		conditions := cluster.Status.Conditions
		serves = meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionReady)
		explained := slices.ContainsFunc(conditions, func(c metav1.Condition) bool {
			if c.Type == v1alpha1.ConditionProgressing {
				return c.Status == metav1.ConditionFalse
			}
			return c.Type != v1alpha1.ConditionReady && c.Status == metav1.ConditionTrue && c.Message != "" && !slices.Contains(passing, c.Reason)
		})
		if err := expect(cluster.Status.ObservedGeneration == cluster.Generation && explained, "%s", describe(conditions)); err != nil || !serves {
			return err
		}
		return s.confirmReady(c, cluster)
	})
	if err != nil {
		return false, fmt.Errorf("%w: %w", errConvergence, err)
	}
	return serves, nil
}

// confirmReady asks the members, since status may be older than the last fault.
func (s *Scene) confirmReady(c *subject, cluster *v1alpha1.EtcdCluster) error {
	if c.exempt() {
		return nil
	}
	for _, pod := range c.podNames(*cluster.Spec.Size) {
		if _, err := s.view(c, pod); err != nil {
			return fmt.Errorf("status says Ready, and a member does not serve: %w", err)
		}
	}
	return nil
}

func (s *Scene) durable(c *subject) error {
	cluster, err := s.read(c)
	if err != nil || c.exempt() {
		return client.IgnoreNotFound(err)
	}
	return s.verify(c, c.podNames(*cluster.Spec.Size))
}

func (s *Scene) verify(c *subject, pods []string) error {
	for _, pod := range pods {
		err := s.eventually("every acknowledged key on "+pod, func() error {
			if _, err := s.view(c, pod); err != nil {
				return err
			}
			err := c.ledger.Verify(s.ctx, c.members, pod)
			if errors.Is(err, traffic.ErrLost) {
				return finalError{fmt.Errorf("%w: %w", errDurable, err)}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// oneHistory goes by status. Scene.view holds etcd's own answers to the same promise.
func oneHistory(w *witness) error {
	ids := map[string]bool{}
	for _, status := range w.statuses() {
		ids[status.ClusterID] = true
	}
	delete(ids, "")
	return expect(len(ids) <= 1, "%w: the cluster has had the IDs %v", errOneHistory, slices.Sorted(maps.Keys(ids)))
}

// quorum looks for a ready voter that was stopped while too few others ran.
func quorum(w *witness) error {
	statuses := w.statuses()
	stoppedForBackups := slices.ContainsFunc(statuses, func(s v1alpha1.EtcdClusterStatus) bool {
		return reasonOf(s, v1alpha1.ConditionBackupFailed) == "DoesNotFit"
	})
	var errs []error
	w.deletions(func(m moment) {
		pod, ok := m.object.(*corev1.Pod)
		if !ok || !podReady(pod) || m.cluster.DeletionTimestamp != nil || m.pausing || m.mayStop && stoppedForBackups {
			return
		}
		// An old pod that is handed back only loses the label by which it is watched.
		if inMigrationPhase(m.cluster, "Reverted") {
			return
		}
		var id string
		var voters, others int
		for _, member := range m.cluster.Status.Members {
			if member.ID == "" || member.Learner && !m.promoted(member.ID) {
				continue
			}
			voters++
			if member.Name == pod.Name {
				id = member.ID
			} else if w.counted(member.Name, m) {
				others++
			}
		}
		// Status can lag behind the removal of a member, and then shows it later.
		stayed := slices.ContainsFunc(statuses[len(statuses)-1].Members, func(m v1alpha1.MemberStatus) bool { return m.ID == id })
		warned := voters < 3 && (reasonOf(m.cluster.Status, v1alpha1.ConditionProgressing) == "RestartCausesOutage" || evicted(w, pod))
		if id != "" && stayed && others <= voters/2 && !warned {
			errs = append(errs, fmt.Errorf("%w: %s was stopped while %d of the other %d voters ran", errQuorum, pod.Name, others, voters-1))
		}
	})
	return errors.Join(errs...)
}

func evicted(w *witness, pod *corev1.Pod) bool {
	return slices.ContainsFunc(w.history(), func(c change) bool {
		seen, ok := c.object.(*corev1.Pod)
		return ok && seen.UID == pod.UID && hasCondition(seen, corev1.DisruptionTarget)
	})
}

// consent looks for a bound claim that was deleted with no policy that says so.
func consent(w *witness) error {
	var errs []error
	w.deletions(func(m moment) {
		claim, ok := m.object.(*corev1.PersistentVolumeClaim)
		if !ok || claim.Spec.VolumeName == "" {
			return
		}
		var policies v1alpha1.Storage
		if m.cluster.Spec.Storage != nil {
			policies = *m.cluster.Spec.Storage
		}
		member := slices.ContainsFunc(m.cluster.Status.Members, func(member v1alpha1.MemberStatus) bool {
			return member.Ready && member.Claim != nil && member.Claim.Name == claim.Name && m.pods[member.Name] != nil
		})
		allowed := policies.ChangePolicy == v1alpha1.ChangeReplace || policies.WhenScaled == v1alpha1.ScaleDelete && !member
		if m.cluster.DeletionTimestamp != nil {
			allowed = policies.DeletionPolicy == v1alpha1.DeletionDelete
		}
		// To revert a migration is to give up the claims that it has made. The old ones are not the cluster's until then.
		allowed = allowed || inMigrationPhase(m.cluster, "Reverting")
		errs = append(errs, expect(allowed, "%w: claim %s was deleted, and no policy says so", errConsent, claim.Name))
	})
	return errors.Join(errs...)
}

// rest has the operator reconcile, which must change nothing. The last writes for the scenario's own changes may still
// be on their way, so one such reconcile is enough.
func (s *Scene) rest(c *subject) error {
	err := s.eventually("a reconcile that writes nothing", func() error {
		before, err := s.versions(c)
		if err != nil {
			return err
		}
		first, _ := s.world.Activity()
		if before["EtcdCluster "+c.key.Name], err = s.prod(c); err != nil {
			return client.IgnoreNotFound(err)
		}
		last, _ := s.world.Activity()
		after, err := s.versions(c)
		for name, version := range after {
			err = errors.Join(err, expect(before[name] == version, "%s was written", name))
		}
		return errors.Join(err, expect(last.Writes == first.Writes, "the operator sent %d writes", last.Writes-first.Writes))
	})
	if err != nil {
		return fmt.Errorf("%w: %w", errRest, err)
	}
	return nil
}

// prod annotates the cluster, and returns its version once a whole reconcile has passed. That is certain when a third
// has begun: the first to be counted may have been under way. Where none can be seen, time stands in for them.
func (s *Scene) prod(c *subject) (version string, err error) {
	first, visible := s.world.Activity()
	object, end := c.object(), time.Now().Add(s.pace.Quiet)
	err = s.eventually("the operator to reconcile", func() error {
		now, _ := s.world.Activity()
		if now.Reconciles >= first.Reconciles+3 || !visible && version != "" && time.Now().After(end) {
			return nil
		}
		if visible || version == "" {
			if err := s.merge(object, fmt.Sprintf(`{"metadata":{"annotations":{"holdfast-chaos/prodded":"%d"}}}`, time.Now().UnixNano())); err != nil {
				return finalError{err}
			}
			version = object.ResourceVersion
		}
		return errors.New("it has not")
	})
	return version, err
}

// belongings are the lists of everything that the operator makes for a cluster.
func belongings() map[string]client.ObjectList {
	return map[string]client.ObjectList{
		"Pod": &corev1.PodList{}, "PersistentVolumeClaim": &corev1.PersistentVolumeClaimList{}, "ConfigMap": &corev1.ConfigMapList{},
		"Service": &corev1.ServiceList{}, "StatefulSet": &appsv1.StatefulSetList{}, "PodDisruptionBudget": &policyv1.PodDisruptionBudgetList{},
	}
}

// versions gives the resource version of the cluster and of each of its objects, by kind and name.
func (s *Scene) versions(c *subject) (map[string]string, error) {
	versions := map[string]string{}
	if cluster, err := s.read(c); err == nil {
		versions["EtcdCluster "+c.key.Name] = cluster.ResourceVersion
	} else if !apierrors.IsNotFound(err) {
		return nil, err
	}
	for kind, list := range belongings() {
		err := errors.Join(s.kube.List(s.ctx, list, c.selector()...), meta.EachListItem(list, func(o runtime.Object) error {
			versions[kind+" "+o.(client.Object).GetName()] = o.(client.Object).GetResourceVersion()
			return nil
		}))
		if err != nil {
			return nil, err
		}
	}
	return versions, nil
}

func hasCondition(pod *corev1.Pod, kind corev1.PodConditionType) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind && c.Status == corev1.ConditionTrue })
}

func podReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && hasCondition(pod, corev1.PodReady)
}

func running(pod *corev1.Pod) bool {
	return len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].State.Running != nil
}

func restarts(pod *corev1.Pod) int32 {
	if len(pod.Status.ContainerStatuses) == 0 {
		return 0
	}
	return pod.Status.ContainerStatuses[0].RestartCount
}
