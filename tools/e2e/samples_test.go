//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/e2e-framework/klient/wait"
	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/features"
)

func TestSamples(t *testing.T) {
	pattern := "*.yaml"
	if smoke {
		pattern = "claims.yaml"
	}
	files, err := filepath.Glob(filepath.Join(kind.Root, "operator", "config", "samples", pattern))
	if err != nil || len(files) == 0 {
		t.Fatalf("no sample matches %s: %v", pattern, err)
	}
	for _, file := range files {
		s := &sample{file: file, namespace: envconf.RandomName("sample", 16)}
		environment.Test(t, features.New(filepath.Base(file)).
			Setup(s.apply).Assess("every member serves a write", s.check).Teardown(s.remove).Feature())
	}
}

// sample is a manifest with one EtcdCluster, used as its reader would: with kubectl and the plugin.
type sample struct {
	file, namespace string
	// name and size are the cluster's, once it has been checked.
	name string
	size int
}

func (s *sample) kubectl(ctx context.Context, t *testing.T, args ...string) string {
	t.Helper()
	out, err := kind.Kubectl(ctx, "", append(args, "--namespace="+s.namespace)...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func (s *sample) apply(ctx context.Context, t *testing.T, config *envconf.Config) context.Context {
	text, err := os.ReadFile(s.file)
	if err != nil {
		t.Fatal(err)
	}
	level := "restricted"
	if strings.Contains(string(text), "hostPath:") {
		level = "privileged"
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace, Labels: map[string]string{"pod-security.kubernetes.io/enforce": level}}}
	if err := config.Client().Resources().Create(ctx, namespace); err != nil {
		t.Fatal(err)
	}
	s.kubectl(ctx, t, "apply", "--filename="+s.file)
	return ctx
}

func (s *sample) check(ctx context.Context, t *testing.T, config *envconf.Config) context.Context {
	s.kubectl(ctx, t, "wait", "etcdclusters", "--all", "--for=condition=Ready", "--timeout=5m")
	if _, err := fmt.Sscan(s.kubectl(ctx, t, "get", "etcdclusters", "--output=jsonpath={.items[0].metadata.name} {.items[0].spec.size}"), &s.name, &s.size); err != nil {
		t.Fatal(err)
	}
	s.etcdctl(ctx, t, 0, "OK", "put", "namespace", s.namespace)
	return s.read(ctx, t, config)
}

// read checks that every member has the data that check wrote.
func (s *sample) read(ctx context.Context, t *testing.T, _ *envconf.Config) context.Context {
	for member := range s.size {
		s.etcdctl(ctx, t, member, s.namespace, "get", "namespace", "--print-value-only")
	}
	return ctx
}

func (s *sample) etcdctl(ctx context.Context, t *testing.T, member int, want string, args ...string) {
	own := []string{"etcdctl", s.name, fmt.Sprintf("--member=%s-%d", s.name, member), "--namespace=" + s.namespace, "--kubeconfig=" + kind.Kubeconfig(), "--"}
	var out []byte
	var last error
	// An election fails a call, and a busy host can cause one at any time.
	if wait.For(func(ctx context.Context) (bool, error) {
		out, last = exec.CommandContext(ctx, filepath.Join(kind.Root, "bin", "kubectl-holdfast"), append(own, args...)...).CombinedOutput()
		return last == nil, nil
	}, wait.WithContext(ctx), wait.WithImmediate(), wait.WithInterval(time.Second), wait.WithTimeout(time.Minute)) != nil {
		t.Fatalf("%v: %s", last, out)
	}
	if string(out) != want+"\n" {
		t.Errorf("etcdctl %s on member %d printed %q, want %s", args, member, out, want)
	}
}

// remove deletes the sample, unless it has failed and its logs are needed. A host path outlives its cluster, so it is
// emptied for the next run.
func (s *sample) remove(ctx context.Context, t *testing.T, _ *envconf.Config) context.Context {
	if t.Failed() {
		return ctx
	}
	hostPath := s.kubectl(ctx, t, "get", "etcdclusters", "--output=jsonpath={.items[0].spec.storage.volume.hostPath.path}")
	s.kubectl(ctx, t, "delete", "namespace", s.namespace, "--timeout=5m", fmt.Sprint("--wait=", hostPath != ""))
	if hostPath != "" {
		if err := kind.RemoveFromNodes(ctx, hostPath); err != nil {
			t.Error(err)
		}
	}
	return ctx
}
