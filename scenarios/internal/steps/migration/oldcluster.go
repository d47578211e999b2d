package migration

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/oldoperator"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps/cluster"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps/environment"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// oldCluster holds what the scenario knows of a cluster that began under an older operator.
type oldCluster struct {
	oldoperator.Cluster
	crd      client.Object
	operator *oldoperator.Operator
	observer *migrationObserver
	// pods and inventory (a description of each object in the namespace) date from when the cluster first served.
	pods      map[string]corev1.Pod
	inventory map[string]string
}

func oldClusterSteps() []step.Step {
	const title = "Older operators"
	const founding = `a cluster ` + step.Name + ` of (operator\.etcd\.io|etcd\.database\.coreos\.com)(?: at (v\S+))? with (\d+) members? (?:on (\S+) volumes(?: of class ` + step.Name + `)?|on the shared claim ` + step.Name + `|and no storage)`
	return slices.Concat(step.Topic(title, false,
		step.New(founding+`(, which speaks TLS|, which asks for TLS and speaks plain text|, whose pods are never ready)?`,
			`a cluster "demo" of operator.etcd.io with 3 members on 1Gi volumes, which speaks TLS`, createOldCluster, world.ClusterWide),
		// This variant needs the simulator, since a real cluster may be unable to pull etcd's image from another
		// repository.
		step.New(founding+`(, whose operator has the registry \S+)`,
			`a cluster "demo" of operator.etcd.io with 1 member on 1Gi volumes, whose operator has the registry quay.io/coreos/etcd`, createOldCluster, world.ClusterWide, world.Staging),
	), step.Topic(title, true,
		step.New(`the old operator is stopped`, `the old operator is stopped`, onOld(stopOldOperator)),
		step.New(`the old operator is started`, `the old operator is started`, onOld(startOldOperator)),
		step.New(`the old operator finds nothing to remove or to mend`, `the old operator finds nothing to remove or to mend`, onOld(oldOperatorIsIdle)),
		step.New(`the old operator removes that member and its claim`, `the old operator removes that member and its claim`, onOld(oldOperatorRemoves)),
		step.New(`one of the old pods is deleted`, `one of the old pods is deleted`, onOld(deleteOldPod)),
		step.New(`the old object's (\w+) is set to (\S+)`, `the old object's version is set to v3.4.35`, setOldField),
		step.New(`the old object is created again from its manifest`, `the old object is created again from its manifest`, onOld(createOldObject)),
		step.New(`the old CRD is deleted`, `the old CRD is deleted`, onOld(deleteOldCRD), world.OperatorControl),
		step.New(`the namespace enforces the level (restricted|baseline)`, `the namespace enforces the level restricted`, enforceLevel),
	))
}

func (o *oldCluster) close() {
	if o.operator != nil {
		o.operator.Stop()
	}
	if o.observer != nil {
		o.observer.Stop()
	}
}

var errNotOld = errors.New("this step is about a cluster of an older operator, and the cluster is none")

// onOld wraps the function of a Gherkin step that needs an older operator's cluster, so that it fails for any other.
func onOld(method func(*scene.Scene, *oldCluster) error) func(*scene.Scene) error {
	return func(s *scene.Scene) error {
		if oldClusterOf(s) == nil {
			return errNotOld
		}
		return method(s, oldClusterOf(s))
	}
}

// enforceLevel sets the namespace's Pod Security level. It waits until admission enforces it, and until a new namespace has
// the ServiceAccount that pods need.
func enforceLevel(s *scene.Scene, level string) error {
	if err := s.Merge(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace()}}, fmt.Sprintf(`{"metadata":{"labels":{%q:%q}}}`, scene.PodSecurity, level)); err != nil {
		return err
	}
	return s.Eventually("the level "+level+" to decide on a root pod", func() error {
		root := &corev1.Pod{ObjectMeta: s.Cluster.Meta("root"), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "root", Image: "root"}}}}
		err := s.Kube.Create(s.Ctx, root, client.DryRunAll)
		if level == "baseline" {
			return err
		}
		return scene.Expect(err != nil && strings.Contains(err.Error(), "violates PodSecurity"), "the answer is %v", err)
	})
}

func createOldCluster(s *scene.Scene, name, api, version string, size int, volumeSize, class, sharedClaim, trait string) (err error) {
	old := &oldCluster{Cluster: oldoperator.Cluster{
		API: oldoperator.API(api), Key: client.ObjectKey{Namespace: s.Namespace(), Name: name}, Size: size, Version: cmp.Or(version, cluster.DefaultVersion),
		VolumeSize: volumeSize, Class: environment.ClassName(s, class), SharedClaim: sharedClaim, AsksForTLS: strings.Contains(trait, " TLS"),
		NoShell: trait == ", whose pods are never ready",
	}}
	_, old.Registry, _ = strings.Cut(trait, " has the registry ")
	if err := old.Check(); err != nil {
		return err
	}
	s.Cluster = s.NewCluster(old.Key)
	stateOf(s).oldClusters[s.Cluster] = old
	s.Cluster.OnClose = old.close
	if trait == ", which speaks TLS" {
		if old.Authority, err = old.NewAuthority(); err != nil {
			return err
		}
		useOldCertificate(s, &old.Cluster)
	}
	// Lower the Pod Security level to baseline, since the older operators' pods run as root, which restricted refuses.
	if err := errors.Join(enforceLevel(s, "baseline"), grantMigrationRoles(s), createOldObject(s, old)); err != nil {
		return err
	}
	_, access := old.Installation()
	for _, o := range access {
		err = errors.Join(err, s.Kube.Create(s.Ctx, o))
	}
	if err := errors.Join(err, startOldOperator(s, old)); err != nil {
		return err
	}
	if err := s.Eventually("the old cluster to serve", func() error { return recordOldBaseline(s, old) }); err != nil {
		return err
	}
	if old.observer, err = observeMigration(s, old.Cluster); err != nil {
		return err
	}
	s.Cluster.Endpoints = old.observer.endpointPods
	return s.Eventually("a Service to lead to the old pods", func() error {
		return scene.Expect(len(old.observer.reachable()) == size, "it leads to %v", old.observer.reachable())
	})
}

func createOldObject(s *scene.Scene, old *oldCluster) (err error) {
	if old.crd, err = old.API.Install(s.Ctx, s.Kube); err != nil {
		return err
	}
	return s.Eventually("the old CRD to be served", func() error { return s.Kube.Create(s.Ctx, old.Manifest()) })
}

// useOldCertificate makes the scenario's etcd clients use their certificate from the older operator, until the
// EtcdCluster has a spec.tls that names no Secrets.
func useOldCertificate(s *scene.Scene, old *oldoperator.Cluster) {
	c := s.Cluster
	c.OverrideDial(scene.DialOverride{
		Applies: func() bool {
			cluster, _ := c.Record.Latest()
			return cluster.Spec.TLS == nil || cluster.Spec.TLS.Secrets != nil
		},
		Dial: func(ctx context.Context, pod string) (net.Conn, error) { return dialAsOldClient(s, ctx, old, pod) },
	})
}

// dialAsOldClient connects to a pod with the client certificate and the CA that an application had under the older
// operator.
func dialAsOldClient(s *scene.Scene, ctx context.Context, old *oldoperator.Cluster, name string) (net.Conn, error) {
	var pod corev1.Pod
	config, err := old.Authority.ClientTLS(old.Host(name))
	if err := errors.Join(err, s.Kube.Get(ctx, client.ObjectKey{Namespace: old.Key.Namespace, Name: name}, &pod)); err != nil {
		return nil, err
	}
	if pod.Status.PodIP == "" {
		return nil, errors.New("the pod has no address")
	}
	conn, err := s.World.Dial(ctx, &pod, scene.ClientPort)
	if err != nil {
		return nil, err
	}
	return tls.Client(conn, config), nil
}

// recordOldBaseline fails unless every member under the older operator serves, and then saves the pods and the
// namespace's objects for later comparison. For operator.etcd.io, whose members are adopted in place, it also saves the
// member IDs and claims that they must keep.
func recordOldBaseline(s *scene.Scene, old *oldCluster) (err error) {
	var pods corev1.PodList
	var claims corev1.PersistentVolumeClaimList
	options := []client.ListOption{client.InNamespace(old.Key.Namespace), client.MatchingLabels(old.Selector())}
	if err := errors.Join(s.Kube.List(s.Ctx, &pods, options...), s.Kube.List(s.Ctx, &claims, options...)); err != nil {
		return err
	}
	now := scene.Baseline{Pods: map[string]corev1.Pod{}, Claims: map[string]corev1.PersistentVolumeClaim{}}
	for _, claim := range claims.Items {
		now.Claims[claim.Name] = claim
	}
	for _, pod := range pods.Items {
		if now.Pods[pod.Name] = pod; recorder.Ready(&pod) == old.NoShell {
			return fmt.Errorf("the readiness of pod %s is %t", pod.Name, old.NoShell)
		}
		if now.View, err = s.Cluster.View(pod.Name); err != nil {
			return err
		}
	}
	if report := old.operator.Report(); len(now.Pods) < old.Size || report.Idle == 0 {
		return errors.Join(fmt.Errorf("it has %d pods, and its operator is at work", len(now.Pods)), report.Err)
	}
	if old.pods = now.Pods; old.API == oldoperator.EtcdIO {
		s.Cluster.Baseline = now
	}
	old.inventory, err = takeInventory(s, old)
	return err
}

func startOldOperator(s *scene.Scene, old *oldCluster) error {
	deployment, _ := old.Installation()
	if err := s.Kube.Create(s.Ctx, deployment); err != nil {
		return err
	}
	old.operator = old.Run(s.Ctx, s.Kube, s.Cluster.Members, s.Pace.Quiet)
	return nil
}

func stopOldOperator(s *scene.Scene, old *oldCluster) error {
	old.operator.Stop()
	deployment, _ := old.Installation()
	if err := errors.Join(s.Kube.Delete(s.Ctx, deployment, client.PropagationPolicy(metav1.DeletePropagationForeground)), s.AwaitGone(deployment)); err != nil {
		return err
	}
	return s.Eventually("the old operator's pod to go", func() error {
		var pods corev1.PodList
		err := s.Kube.List(s.Ctx, &pods, client.InNamespace(old.Key.Namespace), client.MatchingLabels{"name": oldoperator.Name})
		return errors.Join(err, scene.Expect(len(pods.Items) == 0, "it is there"))
	})
}

func oldOperatorIsIdle(s *scene.Scene, old *oldCluster) error {
	return s.Eventually("two passes of the old operator that change nothing", func() error {
		report := old.operator.Report()
		if len(report.Changes) > 0 {
			return scene.PermanentError{Err: fmt.Errorf("it has %v", report.Changes)}
		}
		return errors.Join(scene.Expect(report.Idle >= 2, "it has made %d", report.Idle), report.Err)
	})
}

func (o *oldCluster) lastPod() *corev1.Pod {
	return new(o.pods[slices.Max(slices.Collect(maps.Keys(o.pods)))])
}

func deleteOldPod(s *scene.Scene, old *oldCluster) error {
	s.Cluster.InjectDeletion(old.lastPod())
	if err := s.Kube.Delete(s.Ctx, old.lastPod()); err != nil {
		return err
	}
	return s.Eventually("the pod to go", func() error {
		now, err := s.Cluster.Pod(old.lastPod().Name)
		if err != nil {
			return client.IgnoreNotFound(err)
		}
		return scene.Expect(now.UID != old.lastPod().UID, "it is there")
	})
}

func oldOperatorRemoves(s *scene.Scene, old *oldCluster) error {
	name := old.lastPod().Name
	err := s.Eventually("the old operator to remove "+name, func() error {
		report := old.operator.Report()
		return scene.Expect(slices.Contains(report.Changes, "removed member "+name), "it has %v, and its last pass gave: %v", report.Changes, report.Err)
	})
	if err != nil {
		return err
	}
	return s.AwaitGone(&corev1.PersistentVolumeClaim{ObjectMeta: s.Cluster.Meta(name)})
}

// setOldField sets a spec field of the older operator's EtcdCluster to a value given as YAML.
func setOldField(s *scene.Scene, field, value string) error {
	if oldClusterOf(s) == nil {
		return errNotOld
	}
	content, err := yaml.YAMLToJSON([]byte(value))
	if err != nil {
		return err
	}
	return s.Merge(oldClusterOf(s).Object(), fmt.Sprintf(`{"spec":{%q:%s}}`, field, content))
}

// deleteOldCRD deletes the older operator's CRD. It refuses if that would delete a cluster of another namespace, unless
// that namespace is terminating, as an earlier scenario's may be.
func deleteOldCRD(s *scene.Scene, old *oldCluster) error {
	all := &unstructured.UnstructuredList{}
	all.SetGroupVersionKind(old.API.Kind())
	if err := s.Kube.List(s.Ctx, all); err != nil {
		return err
	}
	for _, o := range all.Items {
		var namespace corev1.Namespace
		if err := s.Kube.Get(s.Ctx, client.ObjectKey{Name: o.GetNamespace()}, &namespace); client.IgnoreNotFound(err) != nil {
			return err
		} else if err == nil && namespace.DeletionTimestamp == nil && namespace.Name != old.Key.Namespace {
			return fmt.Errorf("deleting the old CRD would delete %s/%s, which is not this scenario's", o.GetNamespace(), o.GetName())
		}
	}
	if err := s.Kube.Delete(s.Ctx, old.crd); err != nil {
		return err
	}
	return s.AwaitGone(old.crd)
}
