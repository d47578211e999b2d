package play

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func volumeSteps() []Step {
	const file = `the file "([^"]+)" on claim "([^"]+)"`
	return topic("Volumes",
		define(Action, file+` is written with "(.*)"`, `the file "greeting" on claim "data-demo-0" is written with "hello"`, writeFile),
		define(Wait, file+` holds "(.*)"`, `the file "greeting" on claim "data-demo-0" holds "hello"`, fileHolds),
	)
}

// volume opens the volume of a claim, so that no name can lead out of it.
func (s *Session) volume(ctx context.Context, name string) (*os.Root, error) {
	var claim corev1.PersistentVolumeClaim
	namespace, name := splitName(name)
	if err := s.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &claim); err != nil {
		return nil, err
	}
	if claim.Status.Phase != corev1.ClaimBound {
		return nil, errors.New("the claim is not bound")
	}
	dir, err := s.Cluster.VolumePath(claim.Spec.VolumeName)
	if err != nil {
		return nil, err
	}
	return os.OpenRoot(dir)
}

// inVolume returns a file's name relative to its volume's root.
func inVolume(name string) string { return path.Join(".", name) }

func writeFile(ctx context.Context, s *Session, args []string) error {
	var root *os.Root
	if err := s.await(ctx, func() (err error) {
		root, err = s.volume(ctx, args[1])
		return err
	}); err != nil {
		return err
	}
	defer root.Close()
	if s.written == nil {
		s.written = map[string][]string{}
	}
	name, claim := inVolume(args[0]), path.Join(splitName(args[1]))
	s.written[claim] = append(s.written[claim], name)
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	return root.WriteFile(name, []byte(args[2]), 0o666)
}

func fileHolds(ctx context.Context, s *Session, args []string) error {
	root, err := s.volume(ctx, args[1])
	if err != nil {
		return err
	}
	defer root.Close()
	content, err := root.ReadFile(inVolume(args[0]))
	if text := string(content); err == nil && text != args[2] && text != args[2]+"\n" {
		err = fmt.Errorf("it holds %.200q", content)
	}
	return err
}

// filesOf returns what is compared of a volume: the files that steps have written, and whether it has any at all. A
// workload's own files differ too much from run to run.
func (s *Session) filesOf(namespace, claim, dir string) map[string]string {
	files := map[string]string{}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return files
	}
	defer root.Close()
	for _, name := range s.written[path.Join(namespace, claim)] {
		if content, err := root.ReadFile(name); err == nil {
			files["the file "+name] = fmt.Sprintf("%d bytes: %.200s", len(content), content)
		}
	}
	_ = fs.WalkDir(root.FS(), ".", func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil
		}
		files["the volume"] = "not empty"
		return fs.SkipAll
	})
	return files
}
