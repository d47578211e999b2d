package survey

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	authorization "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/state"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/objects"
	"github.com/holdfast-etcd/holdfast/operator/internal/version"
)

// operatorName is what both old operators call their image, their program and their Deployment.
const operatorName = "etcd-operator"

// CheckOperator blocks the migration while the old operator runs. It looks for a workload with that operator's name
// whose service account may watch the old object. It skips a CoreOS cluster that its user has paused, since that
// operator then leaves it alone.
func CheckOperator(ctx context.Context, m *objects.Pair, s *Survey) error {
	if m.OperatorStopped || m.Paused() && m.Old.GetAnnotations()[objects.AnnotationPaused] == "" {
		return nil
	}
	var deployments appsv1.DeploymentList
	var pods corev1.PodList
	if err := cmp.Or(m.Client.List(ctx, &deployments), m.Client.List(ctx, &pods)); err != nil {
		s.Block("Whether the old operator still runs cannot be seen (%v): stop it, and pass --old-operator-stopped", err)
		return nil
	}
	reported := map[string]bool{}
	check := func(kind string, o metav1.Object, labels map[string]string, pod corev1.PodSpec) error {
		account := "system:serviceaccount:" + o.GetNamespace() + ":" + cmp.Or(pod.ServiceAccountName, "default")
		if reported[account] || !isOperator(labels, pod) {
			return nil
		}
		review := &authorization.SubjectAccessReview{Spec: authorization.SubjectAccessReviewSpec{
			User: account, Groups: []string{"system:serviceaccounts", "system:serviceaccounts:" + o.GetNamespace(), "system:authenticated"},
			ResourceAttributes: &authorization.ResourceAttributes{Namespace: m.Namespace, Verb: "watch", Group: string(m.From), Resource: "etcdclusters"},
		}}
		err := m.Client.Create(ctx, review)
		if reported[account] = review.Status.Allowed; review.Status.Allowed {
			s.Block("The old operator still runs, as %s %s/%s, and would undo the migration: scale it to 0, and wait for its pod to go. If that is something else, pass --old-operator-stopped", kind, o.GetNamespace(), o.GetName())
		}
		return err
	}
	var err error
	for _, d := range deployments.Items {
		if *d.Spec.Replicas > 0 {
			err = cmp.Or(err, check("Deployment", &d, d.Spec.Template.Labels, d.Spec.Template.Spec))
		}
	}
	for _, pod := range pods.Items {
		if pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			err = cmp.Or(err, check("pod", &pod, pod.Labels, pod.Spec))
		}
	}
	return err
}

func isOperator(labels map[string]string, pod corev1.PodSpec) bool {
	for _, c := range pod.Containers {
		var program string
		if len(c.Command) > 0 {
			program = path.Base(c.Command[0])
		}
		// The CoreOS image also holds two operators that never touch a running cluster.
		if program == "etcd-backup-operator" || program == "etcd-restore-operator" {
			return false
		}
		if program == operatorName || strings.Contains(path.Base(c.Image), operatorName) {
			return true
		}
	}
	return slices.Contains([]string{labels["name"], labels["app"], labels["app.kubernetes.io/name"]}, operatorName)
}

// checkNames blocks the migration if an object that is not the old cluster's has a name that the new cluster needs.
func checkNames(ctx context.Context, m *objects.Pair, s *Survey) error {
	if m.Cluster != nil {
		s.Block("The name is taken: Holdfast has an EtcdCluster %s already. If that is the converted manifest, delete it: `start` makes the copy", m.Name)
	}
	all, err := m.Dependents(ctx)
	if err != nil {
		return err
	}
	selector, inPlace := m.From.Selector(m.Name), m.From.InPlace()
	var taken []objects.Dependent
	for _, d := range all {
		name := d.GetName()
		pod, isClaim := strings.CutPrefix(name, render.DataVolume+"-")
		switch {
		case m.IsService(d):
			if !maps.Equal(d.Object.(*corev1.Service).Spec.Selector, selector) && !m.Owns(d) {
				taken = append(taken, d)
			}
		case d.Kind == "StatefulSet" && name == m.Name && inPlace:
			var set appsv1.StatefulSet
			if err := m.Client.Get(ctx, m.Key(), &set); err != nil {
				return err
			}
			if !maps.Equal(set.Spec.Selector.MatchLabels, selector) || m.Owns(d) {
				taken = append(taken, d)
			}
		case d.Kind == "PersistentVolumeClaim" && isClaim && m.IsPod(pod) && inPlace:
			if len(s.Migration.Peers) > 0 && s.Migration.Peers[pod] == "" {
				s.note("claim %s holds a member that was removed, and is left alone: delete it before the cluster grows", name)
			}
		case d.Kind == "Service" && name == m.ClientService(), d.Kind == "StatefulSet" && name == m.Name, d.Kind == "ConfigMap" && name == m.ConfigMapName(),
			d.Kind == "PersistentVolumeClaim" && isClaim && m.IsPod(pod), d.Kind == "Pod" && m.IsPod(name) && !inPlace:
			taken = append(taken, d)
		}
	}
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Name}}
	found, err := m.Exists(ctx, budget)
	if found {
		taken = append(taken, objects.Dependent{Kind: "PodDisruptionBudget", Object: budget})
	}
	for _, d := range taken {
		s.Block("The name is taken: Holdfast needs that of %s for an object of its own. Delete it, or make it again under another name", d)
	}
	return err
}

// CheckPodSecurity blocks the migration if Pod Security would refuse the members' pods. It creates one as a dry run,
// which also detects a level that no label of the namespace shows.
func CheckPodSecurity(ctx context.Context, m *objects.Pair, s *Survey) error {
	if s.Cluster == nil {
		return nil
	}
	applied := state.AppliedSpec{Process: state.ProcessOf(s.Cluster.Spec)}
	applied.Process.Repository = cmp.Or(applied.Process.Repository, "etcd")
	if m.From.InPlace() {
		applied.Legacy = state.Legacy{Selector: m.From.Selector(m.Name), DataDir: s.Migration.DataDir}
	}
	template := m.StatefulSet(applied, 1, version.Image()).Spec.Template
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: m.Namespace, GenerateName: m.Name + "-"}, Spec: template.Spec}
	err := m.Client.Create(ctx, pod, client.DryRunAll)
	if err == nil {
		return nil
	}
	switch _, violation, refused := strings.Cut(err.Error(), "violates PodSecurity "); {
	case refused && applied.Legacy.DataDir != "":
		level, _, _ := strings.Cut(violation, ": ")
		s.Block("The Pod Security level %s would refuse the root init container that hands the data over: label namespace %s with pod-security.kubernetes.io/enforce=baseline until `finish` has ended", level, m.Namespace)
	case refused:
		s.Block("The members' pods would violate the Pod Security level %s", violation)
	default:
		s.note("a dry run of a member's pod failed, so the real ones may be refused too: %v", err)
	}
	return nil
}
