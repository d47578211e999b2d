package conformance

import (
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/sim"
	"github.com/holdfast-etcd/holdfast/sim/internal/testprogram"
)

func programs() []sim.Program { return []sim.Program{{Name: testprogram.Name, Main: testprogram.Main}} }

func images() []sim.Image {
	if *executable != "" {
		return []sim.Image{{Name: testprogram.Image, Executable: *executable}}
	}
	return []sim.Image{{Name: testprogram.Image, Entrypoint: []string{testprogram.Path}, Files: map[string]string{testprogram.Path: testprogram.Name}}}
}

// pod returns a pod whose one container, "main", runs the steps of package testprogram. It passes the restricted level.
func (w *world) pod(name string, steps ...string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: w.ns},
		Spec: corev1.PodSpec{
			Containers:                   []corev1.Container{programContainer("main", steps...)},
			AutomountServiceAccountToken: new(false),
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot: new(true), RunAsUser: new(int64(1000)), RunAsGroup: new(int64(1000)), FSGroup: new(int64(1000)),
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
		},
	}
}

// programContainer returns a container that runs the steps. It declares the port of a serve step under the name "http".
func programContainer(name string, steps ...string) corev1.Container {
	c := corev1.Container{
		Name: name, Image: testprogram.Image, Args: steps,
		SecurityContext: &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}},
	}
	for _, step := range steps {
		if port, err := strconv.Atoi(strings.TrimPrefix(step, "serve=:")); err == nil {
			c.Ports = []corev1.ContainerPort{{Name: "http", ContainerPort: int32(port)}}
		}
	}
	return c
}
