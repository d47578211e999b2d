package oldoperator

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (c Cluster) etcdIOSpec() map[string]any {
	spec := map[string]any{"size": int64(c.Size), "version": c.Version, "etcdOptions": []any{"--max-txn-ops=256"}}
	switch {
	case c.SharedClaim != "":
		spec["storageSpec"] = map[string]any{"accessModes": "ReadWriteMany", "pvcName": c.SharedClaim, "volumeSizeRequest": "0"}
	case c.VolumeSize != "":
		spec["storageSpec"] = map[string]any{"accessModes": "ReadWriteOnce", "storageClassName": c.Class, "volumeSizeRequest": c.VolumeSize, "volumeSizeLimit": c.VolumeSize}
	}
	if c.AsksForTLS {
		spec["tls"] = map[string]any{"provider": "auto"}
	}
	return spec
}

// reconcileEtcdIO imitates the operator of operator.etcd.io: it creates missing objects, and removes the etcd members
// beyond the StatefulSet's size. The real one writes the StatefulSet only when the size changes, so no other change to
// its EtcdCluster reaches the pods.
func (p *reconciler) reconcileEtcdIO(ctx context.Context, etcd Etcd) error {
	name := p.Key.Name
	var pods, peers []string
	for ordinal := range p.Size {
		pods = append(pods, fmt.Sprint(name, "-", ordinal))
		peers = append(peers, pods[ordinal]+"="+p.url(p.Host(pods[ordinal]), 2380))
	}
	service := &corev1.Service{ObjectMeta: p.meta(name, p.Selector()), Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, Selector: p.Selector()}}
	state := &corev1.ConfigMap{ObjectMeta: p.meta(name+"-state", nil), Data: map[string]string{
		"ETCD_DATA_DIR": "/var/lib/etcd", "ETCD_INITIAL_CLUSTER": strings.Join(peers, ","), "ETCD_INITIAL_CLUSTER_STATE": "new",
	}}
	objects := []client.Object{service, state}
	if p.Authority != nil {
		for _, role := range roles {
			leaf := p.Authority.leaves[role]
			objects = append(objects, &corev1.Secret{ObjectMeta: p.meta(name+"-"+role+"-tls", nil), Data: map[string][]byte{"tls.crt": leaf.Cert, "tls.key": leaf.Key, "ca.crt": leaf.Issuer}})
		}
	}
	if err := p.ensure(ctx, append(objects, p.statefulSet())...); err != nil {
		return err
	}
	if err := p.kube.Get(ctx, p.Key, service); err != nil || !maps.Equal(service.Spec.Selector, p.Selector()) {
		return cmp.Or(err, fmt.Errorf("the Service %s selects %v", name, service.Spec.Selector))
	}
	if _, err := p.removeOthers(ctx, etcd, pods); err != nil {
		return err
	}
	return p.kube.Status().Patch(ctx, p.object, client.RawPatch(client.Merge.Type(), fmt.Appendf(nil, `{"status":{"memberCount":%d}}`, p.Size)))
}

func (p *reconciler) statefulSet() *appsv1.StatefulSet {
	field := func(name, path string) corev1.EnvVar {
		return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}}
	}
	name := p.Key.Name
	command := p.command("$(POD_NAME)", "$(POD_NAME)."+name+".$(POD_NAMESPACE).svc.cluster.local")
	pod := corev1.PodSpec{Containers: []corev1.Container{{
		Name: "etcd", Image: cmp.Or(p.Registry, repository) + ":" + p.Version, Command: command[:1], Args: append(command[1:], "--max-txn-ops=256"),
		Env:     []corev1.EnvVar{field("POD_NAME", "metadata.name"), field("POD_NAMESPACE", "metadata.namespace")},
		EnvFrom: []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: name + "-state"}}}},
	}}}
	etcd := &pod.Containers[0]
	if p.SharedClaim != "" || p.VolumeSize != "" {
		etcd.VolumeMounts = []corev1.VolumeMount{{Name: "etcd-data", MountPath: "/var/lib/etcd", SubPathExpr: "$(POD_NAME)"}}
	}
	var claims []corev1.PersistentVolumeClaim
	if p.SharedClaim != "" {
		pod.Volumes = []corev1.Volume{claimVolume(p.SharedClaim)}
	} else if p.VolumeSize != "" {
		// Release 0.1 of the older operator makes its EtcdCluster own the claims too, which is the harder case to
		// migrate.
		claim := corev1.PersistentVolumeClaim{ObjectMeta: p.meta("etcd-data", nil), Spec: p.claimSpec()}
		claim.Spec.Resources.Limits = claim.Spec.Resources.Requests
		claims = append(claims, claim)
	}
	if p.Authority != nil {
		etcd.Args = append(etcd.Args, mountSecret(&pod, "peer", name+"-peer-tls", "tls.crt", "tls.key", "ca.crt")...)
		etcd.Args = append(etcd.Args, mountSecret(&pod, "server", name+"-server-tls", "tls.crt", "tls.key", "ca.crt")...)
	}
	return &appsv1.StatefulSet{ObjectMeta: p.meta(name, nil), Spec: appsv1.StatefulSetSpec{
		Replicas: new(int32(p.Size)), ServiceName: name, Selector: &metav1.LabelSelector{MatchLabels: p.Selector()},
		Template:             corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: p.Selector()}, Spec: pod},
		VolumeClaimTemplates: claims,
	}}
}

func (c Cluster) claimSpec() corev1.PersistentVolumeClaimSpec {
	spec := corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(c.VolumeSize)}},
	}
	if c.Class != "" {
		spec.StorageClassName = &c.Class
	}
	return spec
}

func claimVolume(claim string) corev1.Volume {
	return corev1.Volume{Name: "etcd-data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}}
}
