package admission

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/storage/names"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/podspec"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

const (
	tokenMountPath = "/var/run/secrets/kubernetes.io/serviceaccount"
	// tokenSeconds is the lifetime by which a real API server recognizes the token that it has mounted itself.
	tokenSeconds = 3607
)

// addServiceAccount gives a new pod its service account, and that account's token and image pull secrets.
func (c *Chain) addServiceAccount(req *Request, spec *corev1.PodSpec) error {
	if spec.ServiceAccountName == "" {
		spec.ServiceAccountName, spec.DeprecatedServiceAccount = "default", "default"
	}
	account, ok := store.Find[*corev1.ServiceAccount](c.store, corev1.Resource("serviceaccounts"), req.Namespace, spec.ServiceAccountName)
	if !ok {
		// The default ServiceAccount is assumed to exist, so that a pod need not wait for it in a new namespace.
		if account = (&corev1.ServiceAccount{}); spec.ServiceAccountName != "default" {
			return req.forbidden("error looking up service account %s/%s: serviceaccount %q not found", req.Namespace, spec.ServiceAccountName, spec.ServiceAccountName)
		}
	}
	if len(spec.ImagePullSecrets) == 0 {
		spec.ImagePullSecrets = slices.Clone(account.ImagePullSecrets)
	}
	if ptr.Deref(cmp.Or(spec.AutomountServiceAccountToken, account.AutomountServiceAccountToken), true) {
		mountToken(spec)
	}
	return nil
}

func mountToken(spec *corev1.PodSpec) {
	const prefix = "kube-api-access-"
	name, needed := names.SimpleNameGenerator.GenerateName(prefix), false
	existing := slices.IndexFunc(spec.Volumes, func(v corev1.Volume) bool { return strings.HasPrefix(v.Name, prefix) })
	if existing >= 0 {
		name = spec.Volumes[existing].Name
	}
	for _, container := range podspec.Containers(spec) {
		if !slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == tokenMountPath }) {
			container.VolumeMounts, needed = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: tokenMountPath, ReadOnly: true}), true
		}
	}
	if !needed || existing >= 0 {
		return
	}
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
		DefaultMode: new(corev1.ProjectedVolumeSourceDefaultMode),
		Sources: []corev1.VolumeProjection{
			{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: corev1.ServiceAccountTokenKey, ExpirationSeconds: new(int64(tokenSeconds))}},
			{ConfigMap: &corev1.ConfigMapProjection{
				LocalObjectReference: corev1.LocalObjectReference{Name: kinds.RootCAConfigMap},
				Items:                []corev1.KeyToPath{{Key: corev1.ServiceAccountRootCAKey, Path: corev1.ServiceAccountRootCAKey}},
			}},
			{DownwardAPI: &corev1.DownwardAPIProjection{Items: []corev1.DownwardAPIVolumeFile{{
				Path: corev1.ServiceAccountNamespaceKey, FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.namespace"},
			}}}},
		},
	}}})
}
