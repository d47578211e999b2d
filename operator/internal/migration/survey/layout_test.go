package survey

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/state"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/objects"
)

func oldPod(flags, claim string, mount corev1.VolumeMount) *corev1.Pod {
	mount.Name, mount.MountPath = render.DataVolume, "/var/lib/etcd/"
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "demo-0"}, Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Name: "sidecar"}, {Name: "etcd", Command: []string{"sh", "-c", "etcd " + flags}, VolumeMounts: []corev1.VolumeMount{mount}}},
		Volumes:    []corev1.Volume{{Name: mount.Name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}}},
	}}
}

func TestTheDataIsFoundWhereThePodHasIt(t *testing.T) {
	const usual, own = "--data-dir=/var/lib/etcd", "etcd-data-demo-0"
	claims := state.Storage{Claim: v1alpha1.Claim{VolumeSize: new(resource.MustParse("1Gi"))}}
	shared := state.Storage{Claim: v1alpha1.Claim{ClaimName: "nfs"}}
	perPod, whole := corev1.VolumeMount{SubPathExpr: podName}, corev1.VolumeMount{}
	for _, c := range []struct {
		pod          *corev1.Pod
		storage      state.Storage
		dir, problem string
	}{
		{oldPod(usual, own, perPod), claims, podName, ""},
		{oldPod(usual, own, whole), claims, ".", ""},
		{oldPod(usual+" -data-dir /var/lib/etcd/data", own, corev1.VolumeMount{SubPath: "demo-0"}), claims, podName + "/data", ""},
		{oldPod(usual, "nfs", perPod), shared, podName, ""},
		{oldPod(usual, "nfs", whole), shared, "", "no directory of its own"},
		{oldPod(usual, "other", perPod), claims, "", "does not keep"},
		{oldPod(usual+"2", own, perPod), claims, "", "does not keep"},
		{oldPod(usual+" --wal-dir=/fast", own, perPod), claims, "", "log apart"},
		{oldPod(usual+"/$(ZONE)", own, perPod), claims, "", "a variable"},
		{oldPod(usual, own, perPod), state.Storage{}, "", "gives no storage"},
		{oldPod("", own, perPod), claims, "", "names no data directory"},
	} {
		dir, problem, err := dataDir(t.Context(), new(objects.Pair), c.pod, c.storage)
		if err != nil || dir != c.dir || !strings.Contains(problem, c.problem) || (problem == "") != (c.problem == "") {
			t.Errorf("%v: got %q, %q, %v; want %q, %q", c.pod.Spec.Containers[1], dir, problem, err, c.dir, c.problem)
		}
	}
}

func TestTLSThatTheCopyCannotSpeakIsAnObstacle(t *testing.T) {
	const clients, peers = " --listen-client-urls=https://0.0.0.0:2379", " --listen-peer-urls=https://0.0.0.0:2380"
	for want, flags := range map[string][]string{
		"both TLS and plain text": {clients + " --listen-peer-urls=http://0.0.0.0:2380"},
		"no Secret is mounted":    {clients + peers + " --auto-tls --peer-auto-tls"},
		"differ in their TLS":     {"", clients + peers},
	} {
		s := &Survey{}
		for _, each := range flags {
			s.members = append(s.members, Member{Pod: oldPod(each, "", corev1.VolumeMount{})})
		}
		if ok, err := checkTLS(t.Context(), new(objects.Pair), s); ok || err != nil || !strings.Contains(strings.Join(s.obstacles, ""), want) {
			t.Errorf("%q: got %t, %q, %v; want %q", flags, ok, s.obstacles, err, want)
		}
	}
}
