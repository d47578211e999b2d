package survey

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/state"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/objects"
)

// Releases of one old operator lay out their pods differently, so the data directory and URLs are read from the live
// pods, and never from the old object.

const podName = "$(POD_NAME)"

// flagValue finds one of etcd's flags, also within a shell's command line. Of two, etcd takes the later.
func flagValue(c corev1.Container, name string) string {
	found := regexp.MustCompile(`(?:^|\s)--?`+name+`[= ](\S+)`).FindAllStringSubmatch(strings.Join(slices.Concat(c.Command, c.Args), " "), -1)
	if len(found) == 0 {
		return ""
	}
	return found[len(found)-1][1]
}

// setting returns the value of one of etcd's flags in a container, or else of the variable that etcd reads in its
// place.
func setting(ctx context.Context, m *objects.Pair, c corev1.Container, flag string) (value string, err error) {
	if value := flagValue(c, flag); value != "" {
		return value, nil
	}
	variable := "ETCD_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
	for _, from := range c.EnvFrom {
		if from.ConfigMapRef == nil {
			continue
		}
		source, err := kube.Find[corev1.ConfigMap](ctx, m.Client, m.Namespace, from.ConfigMapRef.Name)
		if err != nil {
			return "", err
		}
		if key, ok := strings.CutPrefix(variable, from.Prefix); ok && source != nil && source.Data[key] != "" {
			value = source.Data[key]
		}
	}
	for _, env := range c.Env {
		if env.Name == variable {
			value = env.Value
		}
	}
	return value, nil
}

// checkLayout checks that the old pods run one version and, where they are adopted in place, that our pods can use
// their data and peer URLs.
func checkLayout(ctx context.Context, m *objects.Pair, s *Survey) error {
	if s.Cluster == nil {
		return nil
	}
	for i, member := range s.members {
		pod := member.Pod
		_, first := imageOf(s.members[0].Pod)
		if _, tag := imageOf(pod); !strings.HasPrefix(tag, "v") {
			s.Block("Pod %s runs the image %s, and Holdfast's tags begin with a v: give the members an image that is tagged so", pod.Name, etcdContainer(pod).Image)
		} else if tag != first {
			s.Block("Pod %s runs etcd %s, and pod %s runs %s: let the upgrade finish, or take it back", s.members[0].Pod.Name, first, pod.Name, tag)
		}
		if !m.From.InPlace() {
			if m.IsPod(pod.Name) {
				s.Block("Pod %s has a name that one of Holdfast's members needs", pod.Name)
			}
			continue
		}
		dir, problem, err := dataDir(ctx, m, pod, state.StorageOf(s.Cluster.Spec))
		if err != nil {
			return err
		}
		if problem == "" && i > 0 && dir != s.Migration.DataDir {
			problem = "keeps its data in another place than " + s.members[i-1].Pod.Name
		}
		if s.Migration.DataDir = dir; problem == "" {
			problem = learnDomain(m, s, pod)
		}
		if problem != "" {
			s.Block("Pod %s cannot be adopted in place: it %s", pod.Name, problem)
		}
	}
	return nil
}

// learnDomain finds the DNS domain with which a new pod gets the same peer URL as the old member. The URL must not
// change, since etcd's member list records it.
func learnDomain(m *objects.Pair, s *Survey, pod *corev1.Pod) (problem string) {
	have := s.Migration.Peers[pod.Name]
	if have == "" {
		return "" // The cluster's health has already been reported as an obstacle.
	}
	if _, domain, ok := strings.Cut(have, "."+m.Namespace+".svc."); ok && s.Migration.Domain == "" {
		s.Migration.Domain, _, _ = strings.Cut(domain, ":")
	}
	if want := m.PeerURL(s.Migration.Scheme(), pod.Name, s.Migration.Domain); have != want || !m.IsPod(pod.Name) {
		return fmt.Sprintf("has the peer URL %s, which is not of the form %s", have, m.PeerURL(s.Migration.Scheme(), m.Name+"-ORDINAL", "DOMAIN"))
	}
	return ""
}

// dataDir returns where a pod has its data within its volume, or the problem that keeps it from being adopted. The
// directory is empty for data that is deleted with the pod.
func dataDir(ctx context.Context, m *objects.Pair, pod *corev1.Pod, storage state.Storage) (dir, problem string, err error) {
	c := etcdContainer(pod)
	data, err := setting(ctx, m, c, "data-dir")
	if err != nil {
		return "", "", err
	}
	if wal, err := setting(ctx, m, c, "wal-dir"); err != nil || wal != "" {
		return "", "keeps its log apart from its data", err
	}
	if data == "" {
		return "", "names no data directory", nil
	}
	var mount corev1.VolumeMount
	for _, candidate := range c.VolumeMounts {
		at := path.Clean(candidate.MountPath)
		if strings.HasPrefix(path.Clean(data)+"/", at+"/") && len(at) > len(mount.MountPath) {
			mount, mount.MountPath = candidate, at
		}
	}
	var source corev1.VolumeSource
	if i := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }); i >= 0 {
		source = pod.Spec.Volumes[i].VolumeSource
	}
	want := render.DataVolume + "-" + pod.Name
	if storage.ClaimName != "" {
		want = storage.ClaimName
	}
	switch {
	case storage.Mode() == v1alpha1.StorageTemporary && (mount.Name == "" || source.EmptyDir != nil) && render.Temporary(pod):
		return "", "", nil
	case storage.Mode() == v1alpha1.StorageTemporary:
		return "", "has a volume, and the old object gives no storage", nil
	case mount.Name != render.DataVolume || render.MountedClaim(pod) != want:
		return "", fmt.Sprintf("does not keep %s on the claim %s, as the volume %s", data, want, render.DataVolume), nil
	}
	parts := strings.Split(path.Join(".", mount.SubPath, mount.SubPathExpr, strings.TrimPrefix(path.Clean(data), mount.MountPath)), "/")
	for i, part := range parts {
		if part == pod.Name {
			parts[i] = podName
		} else if part != podName && strings.Contains(part, "$") {
			return "", "has a variable in the path of its data", nil
		}
	}
	if storage.ClaimName != "" && !slices.Contains(parts, podName) {
		return "", "has no directory of its own on the shared claim", nil
	}
	return path.Join(parts...), "", nil
}
