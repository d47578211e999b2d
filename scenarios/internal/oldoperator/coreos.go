package oldoperator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (c Cluster) coreOSSpec() map[string]any {
	pod := map[string]any{"etcdEnv": []any{map[string]any{"name": "ETCD_MAX_TXN_OPS", "value": "256"}}}
	if c.VolumeSize != "" {
		claim := map[string]any{"accessModes": []any{"ReadWriteOnce"}, "resources": map[string]any{"requests": map[string]any{"storage": c.VolumeSize}}}
		if c.Class != "" {
			claim["storageClassName"] = c.Class
		}
		pod["persistentVolumeClaimSpec"] = claim
	}
	spec := map[string]any{"size": int64(c.Size), "version": strings.TrimPrefix(c.Version, "v"), "repository": repository, "pod": pod}
	if c.AsksForTLS {
		spec["TLS"] = map[string]any{"static": map[string]any{
			"member": map[string]any{"peerSecret": "peer-tls", "serverSecret": "server-tls"}, "operatorSecret": "client-tls",
		}}
	}
	return spec
}

// reconcileCoreOS imitates the CoreOS operator, which sees only the pods that its EtcdCluster owns. It removes every
// other etcd member, and deletes that member's claim. If the EtcdCluster has no status.phase, the operator bootstraps a
// new cluster even while paused, and then deletes every pod that is not part of that cluster.
func (p *reconciler) reconcileCoreOS(ctx context.Context, etcd Etcd) error {
	if phase, _, _ := unstructured.NestedString(p.object.Object, "status", "phase"); phase == "" {
		return p.foundCoreOS(ctx)
	}
	if paused, _, _ := unstructured.NestedBool(p.object.Object, "spec", "paused"); paused {
		return errors.New("the cluster is paused")
	}
	if err := p.ensure(ctx, p.coreOSServices()...); err != nil {
		return err
	}
	var list corev1.PodList
	if err := p.kube.List(ctx, &list, client.InNamespace(p.Key.Namespace), client.MatchingLabels(p.Selector())); err != nil {
		return err
	}
	var seen []string
	for _, pod := range list.Items {
		switch owners := pod.OwnerReferences; {
		case len(owners) == 0 || owners[0].UID != p.object.GetUID(), pod.Status.Phase == corev1.PodFailed, pod.Status.Phase == corev1.PodSucceeded:
		case p.founded != nil && !slices.Contains(p.founded, pod.Name):
			p.changes = append(p.changes, "deleted pod "+pod.Name)
			if err := p.kube.Delete(ctx, &pod); err != nil {
				return err
			}
		default:
			seen = append(seen, pod.Name)
		}
	}
	removed, err := p.removeOthers(ctx, etcd, seen)
	for _, name := range removed {
		err = errors.Join(err, client.IgnoreNotFound(p.kube.Delete(ctx, &corev1.PersistentVolumeClaim{ObjectMeta: p.meta(name, nil)})))
	}
	if err != nil {
		return err
	}
	// The CRD has no status subresource, so the operator writes the whole object.
	return p.kube.Update(ctx, p.object)
}

func (p *reconciler) coreOSServices() []client.Object {
	clients, peers := corev1.ServicePort{Name: "client", Port: 2379}, corev1.ServicePort{Name: "peer", Port: 2380}
	return []client.Object{
		&corev1.Service{ObjectMeta: p.meta(p.Key.Name, p.Selector()), Spec: corev1.ServiceSpec{
			Selector: p.Selector(), Ports: []corev1.ServicePort{clients, peers}, ClusterIP: corev1.ClusterIPNone, PublishNotReadyAddresses: true,
		}},
		&corev1.Service{ObjectMeta: p.meta(p.Key.Name+"-client", p.Selector()), Spec: corev1.ServiceSpec{
			Selector: p.Selector(), Ports: []corev1.ServicePort{clients}, PublishNotReadyAddresses: p.NoShell,
		}},
	}
}

func (p *reconciler) foundCoreOS(ctx context.Context) error {
	if err := p.kube.Patch(ctx, p.object, client.RawPatch(client.Merge.Type(), []byte(`{"status":{"phase":"Running"}}`))); err != nil {
		return err
	}
	objects := p.coreOSServices()
	if p.Authority != nil {
		// The user would create these Secrets. Each holds the CA certificate of the other side of its connections.
		for role, other := range map[string]string{"peer": "peer", "server": "client", "client": "server"} {
			leaf, file := p.Authority.leaves[role], strings.Replace(role, "client", "etcd-client", 1)
			objects = append(objects, &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Namespace: p.Key.Namespace, Name: role + "-tls"},
				Data:       map[string][]byte{file + ".crt": leaf.Cert, file + ".key": leaf.Key, file + "-ca.crt": p.Authority.leaves[other].Issuer},
			})
		}
	}
	var names, peers []string
	for i := range p.Size {
		names = append(names, p.Key.Name+"-"+rand.String(10))
		peers = append(peers, names[i]+"="+p.url(p.Host(names[i]), 2380))
	}
	for _, name := range names {
		if p.VolumeSize != "" {
			objects = append(objects, &corev1.PersistentVolumeClaim{ObjectMeta: p.meta(name, p.Selector()), Spec: p.claimSpec()})
		}
		objects = append(objects, p.barePod(name, strings.Join(peers, ",")))
	}
	p.founded = names
	return p.ensure(ctx, objects...)
}

func (p *reconciler) barePod(name, peers string) *corev1.Pod {
	labels := map[string]string{"etcd_node": name}
	maps.Copy(labels, p.Selector())
	data := corev1.Volume{Name: "etcd-data", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}
	if p.VolumeSize != "" {
		data = claimVolume(name)
	}
	pod := &corev1.Pod{ObjectMeta: p.meta(name, labels), Spec: corev1.PodSpec{
		Hostname: name, Subdomain: p.Key.Name, RestartPolicy: corev1.RestartPolicyNever, Volumes: []corev1.Volume{data},
		Containers: []corev1.Container{{
			Name: "etcd", Image: repository + ":" + p.Version,
			Command: append(p.command(name, p.Host(name)),
				"--data-dir=/var/etcd/data", "--initial-cluster="+peers, "--initial-cluster-state=new", fmt.Sprint("--initial-cluster-token=", p.object.GetUID())),
			Env:          []corev1.EnvVar{{Name: "ETCD_MAX_TXN_OPS", Value: "256"}},
			VolumeMounts: []corev1.VolumeMount{{Name: "etcd-data", MountPath: "/var/etcd"}},
		}},
	}}
	if p.NoShell {
		pod.Spec.Containers[0].ReadinessProbe = &corev1.Probe{PeriodSeconds: 5, ProbeHandler: corev1.ProbeHandler{
			Exec: &corev1.ExecAction{Command: []string{"/bin/sh", "-ec", "etcdctl endpoint status"}},
		}}
	}
	if p.Authority != nil {
		for _, role := range []string{"peer", "server"} {
			flags := mountSecret(&pod.Spec, role, role+"-tls", role+".crt", role+".key", role+"-ca.crt")
			pod.Spec.Containers[0].Command = slices.Concat(pod.Spec.Containers[0].Command, flags)
		}
	}
	return pod
}
