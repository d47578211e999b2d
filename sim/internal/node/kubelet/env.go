package kubelet

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// environment resolves a container's variables. The pod's status has its addresses.
func (k *Kubelet) environment(ctx context.Context, pod *corev1.Pod, spec *corev1.Container) (map[string]string, error) {
	env := map[string]string{}
	for _, from := range spec.EnvFrom {
		var data map[string][]byte
		var err error
		if ref := from.ConfigMapRef; ref != nil {
			data, err = k.configMap(ctx, pod, ref.Name, ref.Optional)
		} else if ref := from.SecretRef; ref != nil {
			data, err = k.secret(ctx, pod, ref.Name, ref.Optional)
		}
		if err != nil {
			return nil, err
		}
		for key, value := range data {
			env[from.Prefix+key] = string(value)
		}
	}
	for _, v := range spec.Env {
		if v.ValueFrom == nil {
			env[v.Name], _ = expand(v.Value, env)
			continue
		}
		value, present, err := k.valueFrom(ctx, pod, spec, v.ValueFrom)
		if err != nil {
			return nil, err
		}
		if present {
			env[v.Name] = value
		}
	}
	return env, nil
}

func (k *Kubelet) valueFrom(ctx context.Context, pod *corev1.Pod, spec *corev1.Container, from *corev1.EnvVarSource) (value string, present bool, err error) {
	var data map[string][]byte
	var key, holder string
	var optional *bool
	switch {
	case from.FieldRef != nil:
		value, err = podField(pod, from.FieldRef.FieldPath)
		return value, true, err
	case from.ResourceFieldRef != nil:
		value, err = k.resourceField(pod, spec, from.ResourceFieldRef)
		return value, true, err
	case from.ConfigMapKeyRef != nil:
		ref := from.ConfigMapKeyRef
		key, optional, holder = ref.Key, ref.Optional, "ConfigMap "+pod.Namespace+"/"+ref.Name
		data, err = k.configMap(ctx, pod, ref.Name, optional)
	case from.SecretKeyRef != nil:
		ref := from.SecretKeyRef
		key, optional, holder = ref.Key, ref.Optional, "Secret "+pod.Namespace+"/"+ref.Name
		data, err = k.secret(ctx, pod, ref.Name, optional)
	default:
		return "", false, fmt.Errorf("container %s takes a variable from a source that is not simulated", spec.Name)
	}
	content, present := data[key]
	if err == nil && !present && !ptr.Deref(optional, false) {
		err = fmt.Errorf("couldn't find key %s in %s", key, holder)
	}
	return string(content), present, err
}

// configMap and secret read past any cache, so a write that came before a pod's change is always seen.
func (k *Kubelet) configMap(ctx context.Context, pod *corev1.Pod, name string, optional *bool) (map[string][]byte, error) {
	cm, err := k.Client.CoreV1().ConfigMaps(pod.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, unlessOptional(err, "configmap", name, optional)
	}
	data := map[string][]byte{}
	maps.Copy(data, cm.BinaryData)
	for key, value := range cm.Data {
		data[key] = []byte(value)
	}
	return data, nil
}

func (k *Kubelet) secret(ctx context.Context, pod *corev1.Pod, name string, optional *bool) (map[string][]byte, error) {
	secret, err := k.Client.CoreV1().Secrets(pod.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, unlessOptional(err, "secret", name, optional)
	}
	return secret.Data, nil
}

func unlessOptional(err error, kind, name string, optional *bool) error {
	switch {
	case !apierrors.IsNotFound(err):
		return err
	case ptr.Deref(optional, false):
		return nil
	}
	return fmt.Errorf("%s %q not found", kind, name)
}

// podField is the downward API.
func podField(pod *corev1.Pod, path string) (string, error) {
	for prefix, values := range map[string]map[string]string{"metadata.labels": pod.Labels, "metadata.annotations": pod.Annotations} {
		if key, ok := strings.CutPrefix(path, prefix+"['"); ok {
			return values[strings.TrimSuffix(key, "']")], nil
		}
		if path == prefix {
			var lines []string
			for _, key := range slices.Sorted(maps.Keys(values)) {
				lines = append(lines, fmt.Sprintf("%s=%q", key, values[key]))
			}
			return strings.Join(lines, "\n"), nil
		}
	}
	value, ok := map[string]string{
		"metadata.name": pod.Name, "metadata.namespace": pod.Namespace, "metadata.uid": string(pod.UID),
		"spec.nodeName": pod.Spec.NodeName, "spec.serviceAccountName": pod.Spec.ServiceAccountName,
		"status.podIP": pod.Status.PodIP, "status.podIPs": pod.Status.PodIP,
		"status.hostIP": pod.Status.HostIP, "status.hostIPs": pod.Status.HostIP,
	}[path]
	if !ok {
		return "", fmt.Errorf("unsupported fieldPath: %s", path)
	}
	return value, nil
}

// resourceField takes the node's allocatable amount for a limit that is not set. spec may be nil if ref names a container.
func (k *Kubelet) resourceField(pod *corev1.Pod, spec *corev1.Container, ref *corev1.ResourceFieldSelector) (string, error) {
	for _, c := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		if c.Name == ref.ContainerName {
			spec = &c
		}
	}
	if spec == nil {
		return "", fmt.Errorf("container %s not found", ref.ContainerName)
	}
	list, name, _ := strings.Cut(ref.Resource, ".")
	amount := spec.Resources.Requests[corev1.ResourceName(name)]
	if list == "limits" {
		amount = spec.Resources.Limits[corev1.ResourceName(name)]
		if node, err := k.nodes.Get(pod.Spec.NodeName); err == nil && amount.IsZero() {
			amount = node.Status.Allocatable[corev1.ResourceName(name)]
		}
	}
	divisor := ref.Divisor
	if divisor.IsZero() {
		divisor = resource.MustParse("1")
	}
	return strconv.FormatInt((amount.MilliValue()+divisor.MilliValue()-1)/divisor.MilliValue(), 10), nil
}

// expand replaces $(NAME) and unescapes $$. Unknown names stay as they are. It also lists the names that have no value.
func expand(text string, env map[string]string) (expanded string, missing []string) {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "$")
		out.WriteString(before)
		if !found {
			return out.String(), missing
		}
		name, rest, closed := strings.Cut(after, ")")
		if name, opened := strings.CutPrefix(name, "("); opened && closed {
			value, known := env[name]
			if value == "" {
				missing = append(missing, name)
			}
			if !known {
				value = "$(" + name + ")"
			}
			out.WriteString(value)
			text = rest
			continue
		}
		out.WriteByte('$')
		text = strings.TrimPrefix(after, "$")
	}
}
