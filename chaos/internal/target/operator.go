package target

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/storage/names"
)

// Operator says where the operator runs, and as whom.
type Operator struct {
	Namespace, Deployment, Container, Image string
	// User is the name of its service account, as the API server knows it.
	User string
}

// HasPod reports whether a pod of the operator's namespace, given by its name, is the operator's own.
func (o Operator) HasPod(name string) bool {
	prefix := o.Deployment + "-"
	return strings.HasPrefix(name, prefix[:min(len(prefix), names.MaxGeneratedNameLength)])
}

// prepareOperator finds the operator's Deployment, and gives it one replica and the arguments and variables of the
// target file. A standby replica would only make a crash take longer.
func prepareOperator(objects []*unstructured.Unstructured, f operatorFile) (Operator, error) {
	deployments := slices.DeleteFunc(slices.Clone(objects), func(obj *unstructured.Unstructured) bool { return obj.GetKind() != "Deployment" })
	if len(deployments) == 0 {
		return Operator{}, errors.New("the manifests have no Deployment, and the operator must run as one")
	}
	i, err := choose("deployment", f.Deployment, deployments, (*unstructured.Unstructured).GetName)
	if err != nil {
		return Operator{}, err
	}
	var d appsv1.Deployment
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(deployments[i].Object, &d); err != nil {
		return Operator{}, fmt.Errorf("the Deployment %s: %w", deployments[i].GetName(), err)
	}
	pod := &d.Spec.Template.Spec
	c, err := choose("container", f.Container, pod.Containers, func(c corev1.Container) string { return c.Name })
	if err != nil {
		return Operator{}, err
	}
	container := &pod.Containers[c]
	d.Spec.Replicas, container.Args = new(int32(1)), append(container.Args, f.Args...)
	for _, name := range slices.Sorted(maps.Keys(f.Env)) {
		container.Env = slices.DeleteFunc(container.Env, func(v corev1.EnvVar) bool { return v.Name == name })
		container.Env = append(container.Env, corev1.EnvVar{Name: name, Value: f.Env[name]})
	}
	o := Operator{Namespace: cmp.Or(d.Namespace, metav1.NamespaceDefault), Deployment: d.Name, Container: container.Name, Image: container.Image}
	o.User = serviceaccount.MakeUsername(o.Namespace, cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount, "default"))
	deployments[i].Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(&d)
	return o, err
}

// choose returns the index of the item with the given name. With no name, that is the only item, or else the only one
// whose name ends as kubebuilder's do.
func choose[T any](field, name string, items []T, nameOf func(T) string) (int, error) {
	var all []string
	var chosen []int
	for i, item := range items {
		if all = append(all, nameOf(item)); all[i] == name || name == "" && (len(items) == 1 || strings.HasSuffix(all[i], "manager")) {
			chosen = append(chosen, i)
		}
	}
	if len(chosen) != 1 {
		return 0, fmt.Errorf("set operator.%s to the one that runs the operator: %s", field, strings.Join(all, ", "))
	}
	return chosen[0], nil
}
