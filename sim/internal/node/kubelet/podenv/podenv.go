// Package podenv resolves what a pod's spec refers to for its variables and files: ConfigMaps, Secrets and the
// downward API.
package podenv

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
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/utils/ptr"
)

// Resolver reads the objects that a pod refers to.
type Resolver struct {
	Client kubernetes.Interface
	Nodes  corelisters.NodeLister
	// Services lists the Services of a namespace.
	Services func(namespace string) []*corev1.Service
}

// Variables resolves a container's environment variables. The pod's status must already have its addresses.
func (r Resolver) Variables(ctx context.Context, pod *corev1.Pod, spec *corev1.Container) (map[string]string, error) {
	env := r.serviceVariables(pod)
	for _, from := range spec.EnvFrom {
		var data map[string][]byte
		var err error
		if ref := from.ConfigMapRef; ref != nil {
			data, err = r.ConfigMap(ctx, pod, ref.Name, ref.Optional)
		} else if ref := from.SecretRef; ref != nil {
			data, err = r.Secret(ctx, pod, ref.Name, ref.Optional)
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
			env[v.Name], _ = Expand(v.Value, env)
			continue
		}
		value, present, err := r.valueFrom(ctx, pod, spec, v.ValueFrom)
		if err != nil {
			return nil, err
		}
		if present {
			env[v.Name] = value
		}
	}
	return env, nil
}

func (r Resolver) valueFrom(ctx context.Context, pod *corev1.Pod, spec *corev1.Container, from *corev1.EnvVarSource) (value string, present bool, err error) {
	var data map[string][]byte
	var key, holder string
	var optional *bool
	switch {
	case from.FieldRef != nil:
		value, err = PodField(pod, from.FieldRef.FieldPath)
		return value, true, err
	case from.ResourceFieldRef != nil:
		value, err = r.ResourceField(pod, spec, from.ResourceFieldRef)
		return value, true, err
	case from.ConfigMapKeyRef != nil:
		ref := from.ConfigMapKeyRef
		key, optional, holder = ref.Key, ref.Optional, "ConfigMap "+pod.Namespace+"/"+ref.Name
		data, err = r.ConfigMap(ctx, pod, ref.Name, optional)
	case from.SecretKeyRef != nil:
		ref := from.SecretKeyRef
		key, optional, holder = ref.Key, ref.Optional, "Secret "+pod.Namespace+"/"+ref.Name
		data, err = r.Secret(ctx, pod, ref.Name, optional)
	default:
		return "", false, fmt.Errorf("container %s takes a variable from a source that is not simulated", spec.Name)
	}
	content, present := data[key]
	if err == nil && !present && !ptr.Deref(optional, false) {
		err = fmt.Errorf("couldn't find key %s in %s", key, holder)
	}
	return string(content), present, err
}

// ConfigMap returns the data of a ConfigMap, or nothing if it is optional and missing. It uses no cache, so a write
// that came before a pod's change is always seen.
func (r Resolver) ConfigMap(ctx context.Context, pod *corev1.Pod, name string, optional *bool) (map[string][]byte, error) {
	cm, err := r.Client.CoreV1().ConfigMaps(pod.Namespace).Get(ctx, name, metav1.GetOptions{})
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

// Secret returns the data of a Secret, or nothing if it is optional and missing. Like [Resolver.ConfigMap], it uses no
// cache.
func (r Resolver) Secret(ctx context.Context, pod *corev1.Pod, name string, optional *bool) (map[string][]byte, error) {
	secret, err := r.Client.CoreV1().Secrets(pod.Namespace).Get(ctx, name, metav1.GetOptions{})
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

// PodField returns the value of one of the downward API's field paths.
func PodField(pod *corev1.Pod, path string) (string, error) {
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

// ResourceField returns a container's request or limit for the downward API. A limit that is not set reads as the
// node's allocatable amount. spec may be nil if ref names a container.
func (r Resolver) ResourceField(pod *corev1.Pod, spec *corev1.Container, ref *corev1.ResourceFieldSelector) (string, error) {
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
		if node, err := r.Nodes.Get(pod.Spec.NodeName); err == nil && amount.IsZero() {
			amount = node.Status.Allocatable[corev1.ResourceName(name)]
		}
	}
	divisor := ref.Divisor
	if divisor.IsZero() {
		divisor = resource.MustParse("1")
	}
	return strconv.FormatInt((amount.MilliValue()+divisor.MilliValue()-1)/divisor.MilliValue(), 10), nil
}

// Expand replaces $(NAME) and unescapes $$. Unknown names stay as they are. It also lists the names that have no value.
func Expand(text string, env map[string]string) (expanded string, missing []string) {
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

// ExpandAll applies Expand to each word of a command line.
func ExpandAll(words []string, env map[string]string) (expanded []string) {
	for _, word := range words {
		word, _ = Expand(word, env)
		expanded = append(expanded, word)
	}
	return expanded
}
