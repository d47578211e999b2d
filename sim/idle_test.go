package sim_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim"
)

func TestAnIdleContainerThatMayEndEndsWellUnlessToldOtherwise(t *testing.T) {
	s := newSite(t, sim.Options{IdleImages: true})
	for told, want := range map[string]corev1.PodPhase{"": corev1.PodSucceeded, "3": corev1.PodFailed, "never": corev1.PodRunning} {
		s.apply(`{apiVersion: v1, kind: Pod, metadata: {name: p%s, annotations: {%s: %[1]q}}, spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}`, told, sim.IdleExitAnnotation)
		s.awaitPod("p"+told, inPhase(want))
	}
	require.Empty(t, s.exec("pnever", "anything"))
}

func TestAnIdleContainerNeedsAWellFormedImageAndAProbeThatCouldPass(t *testing.T) {
	s := newSite(t, sim.Options{IdleImages: true})
	s.pod("malformed", `image: "Repo/X:"`, "")
	s.awaitPod("malformed", func(p *corev1.Pod) bool {
		return len(p.Status.ContainerStatuses) > 0 && ptr.Deref(p.Status.ContainerStatuses[0].State.Waiting, corev1.ContainerStateWaiting{}).Reason == "InvalidImageName"
	})
	for port, want := range map[string]bool{"http": true, "htpp": false} {
		s.pod(port, `image: i, ports: [{name: http, containerPort: 80}], readinessProbe: {httpGet: {port: `+port+`}}`, "")
		require.Equal(t, want, isReady(s.awaitPod(port, inPhase(corev1.PodRunning))), port)
	}
}

func TestADeletedNamespaceLingers(t *testing.T) {
	_, client := startWithClient(t, sim.Options{Speed: 0.001})
	namespaces := client.CoreV1().Namespaces()
	for _, name := range []string{"doomed", "later"} {
		_, err := namespaces.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		require.NoError(t, err)
		// The controllers get their turn with the first namespace while the second is being set up.
		waitUntil(t, func() error {
			_, err := client.CoreV1().ServiceAccounts(name).Get(t.Context(), "default", metav1.GetOptions{})
			return err
		})
		require.NoError(t, namespaces.Delete(t.Context(), "doomed", metav1.DeleteOptions{}))
	}
	_, err := client.CoreV1().ServiceAccounts("doomed").Get(t.Context(), "default", metav1.GetOptions{})
	require.NoError(t, err)
	_, err = namespaces.Finalize(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "doomed"}}, metav1.UpdateOptions{})
	require.NoError(t, err)
	_, err = namespaces.Get(t.Context(), "doomed", metav1.GetOptions{})
	require.True(t, apierrors.IsNotFound(err), err)
}
