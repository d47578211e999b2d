package controller

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Selecting returns the options that list what a selector matches.
func Selecting(selector *metav1.LabelSelector) (metav1.ListOptions, error) {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return metav1.ListOptions{}, err
	}
	return metav1.ListOptions{LabelSelector: parsed.String()}, nil
}

// SelectedPods returns the pods of a namespace that a selector, which must not be nil, matches.
func (env Env) SelectedPods(ctx context.Context, namespace string, selector *metav1.LabelSelector) ([]*corev1.Pod, error) {
	options, err := Selecting(selector)
	if err != nil {
		return nil, err
	}
	list, err := env.Client.CoreV1().Pods(namespace).List(ctx, options)
	if err != nil {
		return nil, err
	}
	pods := make([]*corev1.Pod, len(list.Items))
	for i := range list.Items {
		pods[i] = &list.Items[i]
	}
	return pods, nil
}
