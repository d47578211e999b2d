package oldoperator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/traffic"
)

// Name is the name of the older operator's Deployment, and the value of the label "name" on its pod.
const Name = "etcd-operator"

// Etcd makes calls to an etcd member, which is given by the name of its pod.
type Etcd interface {
	Call(ctx context.Context, pod string, f func(context.Context, traffic.Member) error) error
}

// Operator is one run of an older operator, for one cluster.
type Operator struct {
	// Stop ends the run, and may be called again.
	Stop func()

	mu     sync.Mutex
	report Report
}

// Report describes what an older operator has done since it was started.
type Report struct {
	// Changes describes what the run has changed, apart from the object's status.
	Changes []string
	// Idle counts the consecutive reconciles that succeeded with nothing to change. Err is the error of the last reconcile.
	Idle int
	Err  error
}

// Run starts to reconcile the cluster in a goroutine of this process, with a pause between reconciles.
func (c Cluster) Run(ctx context.Context, kube client.Client, etcd Etcd, pause time.Duration) *Operator {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	o := &Operator{Stop: func() {
		cancel()
		running.Wait()
	}}
	running.Go(func() {
		var founded []string
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			p := &reconciler{Cluster: c, kube: kube, object: c.Object(), founded: founded}
			o.note(p, p.reconcile(ctx, etcd))
			founded = p.founded
		}, pause)
	})
	return o
}

func (o *Operator) note(p *reconciler, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.report = Report{Changes: append(o.report.Changes, p.changes...), Idle: o.report.Idle + 1, Err: err}
	if err != nil || len(p.changes) > 0 {
		o.report.Idle = 0
	}
}

// Report returns what the run has done so far. It is safe to call while the operator runs.
func (o *Operator) Report() Report {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.report
}

func (p *reconciler) reconcile(ctx context.Context, etcd Etcd) error {
	if err := p.kube.Get(ctx, p.Key, p.object); err != nil {
		return err
	}
	if p.API == EtcdIO {
		return p.reconcileEtcdIO(ctx, etcd)
	}
	return p.reconcileCoreOS(ctx, etcd)
}

// removeOthers removes every etcd member that does not run in one of the pods, and returns the removed members' names.
func (p *reconciler) removeOthers(ctx context.Context, etcd Etcd, pods []string) (removed []string, err error) {
	if len(pods) == 0 {
		return nil, errors.New("it sees no pod")
	}
	err = etcd.Call(ctx, pods[0], func(ctx context.Context, etcd traffic.Member) error {
		list, err := etcd.MemberList(ctx, &pb.MemberListRequest{Linearizable: true})
		for _, member := range list.GetMembers() {
			if slices.ContainsFunc(pods, func(pod string) bool { return slices.Contains(member.PeerURLs, p.url(p.Host(pod), 2380)) }) {
				continue
			}
			if _, err := etcd.MemberRemove(ctx, &pb.MemberRemoveRequest{ID: member.ID}); err != nil {
				return fmt.Errorf("removing member %s: %w", member.PeerURLs, err)
			}
			removed, p.changes = append(removed, member.Name), append(p.changes, "removed member "+member.Name)
		}
		return err
	})
	return removed, err
}

// Installation returns the objects by which a migration recognizes the older operator: a Deployment, and a
// ServiceAccount that may watch that operator's EtcdClusters in this one namespace. The Deployment's pod can never be
// scheduled, and so needs no real image.
func (c Cluster) Installation() (deployment *appsv1.Deployment, access []client.Object) {
	meta, labels := metav1.ObjectMeta{Namespace: c.Key.Namespace, Name: Name}, map[string]string{"name": Name}
	deployment = &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
			ServiceAccountName: Name, NodeSelector: map[string]string{labelFixture: "no-node"},
			Containers: []corev1.Container{{Name: "manager", Image: "example.invalid/" + Name + ":v1"}},
		}},
	}}
	return deployment, []client.Object{
		&corev1.ServiceAccount{ObjectMeta: meta},
		&rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{{APIGroups: []string{string(c.API)}, Resources: []string{"etcdclusters"}, Verbs: []string{"watch"}}}},
		&rbacv1.RoleBinding{
			ObjectMeta: meta, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: Name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: meta.Namespace, Name: Name}},
		},
	}
}
