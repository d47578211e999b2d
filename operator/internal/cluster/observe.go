package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/certs"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/retention"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/state"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
)

// observe reads the cluster and its Kubernetes objects, but does not probe the pods. The result's Cluster is nil if the
// cluster does not exist.
func (r *Reconciler) observe(ctx context.Context, from client.Reader, key client.ObjectKey) (observed.Observation, error) {
	o := observed.Observation{Now: time.Now()}
	var err error
	if o.Cluster, err = kube.Find[v1alpha1.EtcdCluster](ctx, from, key.Namespace, key.Name); o.Cluster == nil {
		return o, err
	}
	if o.Cluster.DeletionTimestamp != nil {
		if o.Uninstalling, err = kube.Uninstalling(ctx, r.Live, "etcdclusters"); err != nil {
			return o, err
		}
		if o.NamespaceTerminating, err = kube.NamespaceTerminating(ctx, r.Live, key.Namespace); err != nil {
			return o, err
		}
	}
	if migrating(o.Cluster) {
		from = r.Live
	}
	for _, read := range []func(context.Context, client.Reader, *observed.Observation) error{
		readNamed, r.readPods, r.readClaims, r.readBackups, r.readVolumes, r.readVolumeNodes, r.readClasses, r.readOldPods, r.readSecrets, r.readAccess, r.readWarnings,
	} {
		if err := read(ctx, from, &o); err != nil {
			return o, err
		}
	}
	return o, nil
}

// overtaken reports whether a PVC is being deleted, and the cluster was changed or deleted while the rest was read. What
// the deletion of a PVC means depends on what its user did to the cluster just before.
func (r *Reconciler) overtaken(ctx context.Context, o observed.Observation) (bool, error) {
	for _, claim := range o.Claims {
		if claim.DeletionTimestamp != nil {
			now, err := kube.Find[v1alpha1.EtcdCluster](ctx, r.Live, o.Cluster.Namespace, o.Cluster.Name)
			return now == nil || now.ResourceVersion != o.Cluster.ResourceVersion, err
		}
	}
	return false, nil
}

func readNamed(ctx context.Context, from client.Reader, o *observed.Observation) error {
	n := render.NamesOf(o.Cluster)
	var errs [5]error
	o.ConfigMap, errs[0] = kube.Find[corev1.ConfigMap](ctx, from, n.Namespace, n.ConfigMapName())
	o.StatefulSet, errs[1] = kube.Find[appsv1.StatefulSet](ctx, from, n.Namespace, n.Name)
	o.HeadlessService, errs[2] = kube.Find[corev1.Service](ctx, from, n.Namespace, n.Name)
	o.ClientService, errs[3] = kube.Find[corev1.Service](ctx, from, n.Namespace, n.ClientService())
	o.Budget, errs[4] = kube.Find[policyv1.PodDisruptionBudget](ctx, from, n.Namespace, n.Name)
	return errors.Join(errs[:]...)
}

// readAccess reads the cluster's EtcdUsers and its NetworkPolicy. For a cluster that has neither it reads only the cache.
// It must follow readSecrets.
func (r *Reconciler) readAccess(ctx context.Context, from client.Reader, o *observed.Observation) (err error) {
	key := client.ObjectKeyFromObject(o.Cluster)
	if o.HasHadAuth {
		if o.Users, err = kube.Users(ctx, r.Client, key); err != nil {
			return err
		}
	}
	if o.Cluster.Spec.NetworkPolicy == nil {
		from = r.Client
	}
	o.NetworkPolicy, err = kube.Find[networkingv1.NetworkPolicy](ctx, from, key.Namespace, key.Name)
	return err
}

func (r *Reconciler) readPods(ctx context.Context, from client.Reader, o *observed.Observation) error {
	n := render.NamesOf(o.Cluster)
	var list corev1.PodList
	if err := from.List(ctx, &list, client.InNamespace(n.Namespace), client.MatchingLabels(n.Selector())); err != nil {
		return err
	}
	o.Pods, o.Nodes = map[string]*corev1.Pod{}, map[string]*corev1.Node{}
	for _, pod := range list.Items {
		if !n.IsPod(pod.Name) {
			continue
		}
		o.Pods[pod.Name] = &pod
		node, err := kube.Find[corev1.Node](ctx, r.Client, "", pod.Spec.NodeName)
		if err != nil {
			return err
		}
		o.Nodes[pod.Spec.NodeName] = node
	}
	return nil
}

// readClaims lists the cluster's PVCs. It also gets by name those that a StatefulSet or a pod would use, since they may
// lack our label.
func (r *Reconciler) readClaims(ctx context.Context, from client.Reader, o *observed.Observation) error {
	n := render.NamesOf(o.Cluster)
	var list corev1.PersistentVolumeClaimList
	if err := from.List(ctx, &list, client.InNamespace(n.Namespace), client.MatchingLabels(n.Selector())); err != nil {
		return err
	}
	o.Claims = map[string]*corev1.PersistentVolumeClaim{}
	for _, claim := range list.Items {
		o.Claims[claim.Name] = &claim
	}
	var names []string
	if from == r.Live && state.StorageOf(o.Cluster.Spec).Mode() == v1alpha1.StorageClaims {
		for ordinal := range max(3, int(*o.Cluster.Spec.Size)) {
			names = append(names, n.Claim(ordinal))
		}
	}
	for _, pod := range o.Pods {
		if name := render.MountedClaim(pod); name != "" && pod.Status.Phase == corev1.PodPending {
			names = append(names, name)
		}
	}
	for _, name := range names {
		if o.Claims[name] != nil {
			continue
		}
		claim, err := kube.Find[corev1.PersistentVolumeClaim](ctx, r.Live, n.Namespace, name)
		if err != nil {
			return err
		}
		if claim != nil {
			o.Claims[name] = claim
		}
	}
	return nil
}

func (r *Reconciler) readVolumes(ctx context.Context, from client.Reader, o *observed.Observation) error {
	// An uncached list reads every PersistentVolume, so it is used only when no retained PV may be missed: for a
	// deletion, and for a cluster that is about to create its backup PVC.
	var kept corev1.PersistentVolumeList
	lister, which := client.Reader(r.Client), client.ListOption(client.MatchingFields{keptIndex: render.NamesOf(o.Cluster).String()})
	if from == r.Live && (o.Cluster.DeletionTimestamp != nil || backupClaim(o.Cluster) != "" && o.BackupClaim == nil) {
		lister, which = from, client.MatchingLabels{retention.LabelNamespace: o.Cluster.Namespace}
	}
	if err := lister.List(ctx, &kept, which); err != nil {
		return err
	}
	names := map[string]bool{}
	for _, volume := range kept.Items {
		if render.ClusterOf(&volume) == o.Cluster.Name {
			names[volume.Name] = true
		}
	}
	for _, tracked := range o.Cluster.Status.Volumes {
		names[tracked.Name] = true
	}
	for _, claim := range o.Claims {
		names[claim.Spec.VolumeName] = true
	}
	delete(names, "")
	o.Volumes = map[string]*corev1.PersistentVolume{}
	for name := range names {
		volume, err := kube.Find[corev1.PersistentVolume](ctx, from, "", name)
		if err != nil {
			return err
		}
		o.Volumes[name] = volume
	}
	return nil
}

// readVolumeNodes finds, for each unschedulable pod, the nodes that its volume's node affinity allows.
func (r *Reconciler) readVolumeNodes(ctx context.Context, _ client.Reader, o *observed.Observation) error {
	o.VolumeNodes = map[string][]corev1.Node{}
	for _, pod := range o.Pods {
		claim := o.Claims[render.MountedClaim(pod)]
		if claim == nil || kube.Unschedulable(pod) == "" {
			continue
		}
		volume := o.Volumes[claim.Spec.VolumeName]
		if volume == nil || volume.Spec.NodeAffinity == nil || volume.Spec.NodeAffinity.Required == nil {
			continue
		}
		var nodes corev1.NodeList
		if err := r.Client.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
			return err
		}
		selector := nodeaffinity.NewLazyErrorNodeSelector(volume.Spec.NodeAffinity.Required)
		near := slices.DeleteFunc(nodes.Items, func(node corev1.Node) bool {
			matches, _ := selector.Match(&node) // The API server has validated the terms.
			return !matches
		})
		slices.SortFunc(near, func(a, b corev1.Node) int { return strings.Compare(a.Name, b.Name) })
		o.VolumeNodes[volume.Name] = near
	}
	return nil
}

func (r *Reconciler) readClasses(ctx context.Context, _ client.Reader, o *observed.Observation) error {
	var list storagev1.StorageClassList
	err := r.Client.List(ctx, &list)
	o.Classes = map[string]*storagev1.StorageClass{}
	for _, class := range list.Items {
		o.Classes[class.Name] = &class
	}
	return err
}

// probe asks all the cluster's pods in parallel, and returns their responses by pod UID.
func (r *Reconciler) probe(ctx context.Context, o observed.Observation) map[types.UID]observed.Probe {
	pods := slices.DeleteFunc(slices.Collect(maps.Values(o.Pods)), func(pod *corev1.Pod) bool {
		return pod.Status.PodIP == "" || pod.DeletionTimestamp != nil
	})
	answers := make([]observed.Probe, len(pods))
	var asking sync.WaitGroup
	for i, pod := range pods {
		ask := r.Members.Probe
		if render.IsLegacyPod(pod) {
			ask = r.Members.ProbeLegacy
		}
		asking.Go(func() { answers[i] = ask(ctx, target(o, pod)) })
	}
	asking.Wait()
	if i := slices.IndexFunc(answers, func(p observed.Probe) bool { return p.Peers != nil }); i >= 0 && o.HasHadAuth {
		shared := certs.Given(o.SecretData(render.NamesOf(o.Cluster).ClientSecret())).Pair().CommonName()
		answers[i].Auth = r.Members.ReadAuth(ctx, target(o, pods[i]), certs.OperatorName, shared)
	}
	probes := map[types.UID]observed.Probe{}
	for i, pod := range pods {
		probes[pod.UID] = answers[i]
	}
	return probes
}
