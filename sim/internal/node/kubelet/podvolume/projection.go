package podvolume

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/disk"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/kubelet/podenv"
)

// syncPeriod is how often a real kubelet syncs a pod that has not changed.
const syncPeriod = time.Minute

// projectionState records when, and for which version of the pod, the files of its projected volumes were last written.
type projectionState struct {
	pod     *corev1.Pod
	at      time.Time
	written map[string]generation
}

type generation struct {
	number int
	files  map[string][]byte
}

// projectionsOf returns the sources of a configMap, secret, downwardAPI or projected volume, each converted to a
// VolumeProjection, and the default mode of its files. It returns nil for any other volume.
func projectionsOf(v *corev1.Volume) ([]corev1.VolumeProjection, *int32) {
	switch {
	case v.ConfigMap != nil:
		return []corev1.VolumeProjection{{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: v.ConfigMap.LocalObjectReference, Items: v.ConfigMap.Items, Optional: v.ConfigMap.Optional,
		}}}, v.ConfigMap.DefaultMode
	case v.Secret != nil:
		return []corev1.VolumeProjection{{Secret: &corev1.SecretProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: v.Secret.SecretName}, Items: v.Secret.Items, Optional: v.Secret.Optional,
		}}}, v.Secret.DefaultMode
	case v.DownwardAPI != nil:
		return []corev1.VolumeProjection{{DownwardAPI: &corev1.DownwardAPIProjection{Items: v.DownwardAPI.Items}}}, v.DownwardAPI.DefaultMode
	case v.Projected != nil:
		return append([]corev1.VolumeProjection{}, v.Projected.Sources...), v.Projected.DefaultMode
	}
	return nil, nil
}

// modeOf returns the mode of one of the volume's files. Its owner can always read it, since files have only one.
func (v *volume) modeOf(name string) fs.FileMode {
	mode := v.mode
	for _, source := range v.sources {
		for _, item := range slices.Concat(ptr.Deref(source.Secret, corev1.SecretProjection{}).Items, ptr.Deref(source.ConfigMap, corev1.ConfigMapProjection{}).Items) {
			if item.Path == name {
				mode = ptr.Deref(item.Mode, mode)
			}
		}
		for _, item := range ptr.Deref(source.DownwardAPI, corev1.DownwardAPIProjection{}).Items {
			if item.Path == name {
				mode = ptr.Deref(item.Mode, mode)
			}
		}
	}
	return fs.FileMode(mode) | 0o400
}

// RefreshProjections rewrites the files of projected volumes. Unless forced, it does so only if the pod has changed in
// more than its status, or a sync period has passed.
func (s *Set) RefreshProjections(ctx context.Context, pod *corev1.Pod, force bool) error {
	state, period := &s.projected, s.Speed.Scale(syncPeriod)
	defer func() {
		if len(state.written) > 0 && time.Since(state.at) < period {
			s.wakeAt(state.at.Add(period))
		}
	}()
	if old := state.pod; !force && old != nil && time.Since(state.at) < period && old.Generation == pod.Generation &&
		maps.Equal(old.Annotations, pod.Annotations) && maps.Equal(old.Labels, pod.Labels) {
		return nil
	}
	if state.written == nil {
		state.written = map[string]generation{}
	}
	var failed error
	for name, v := range *s.mounted.Load() {
		if v.sources == nil {
			continue
		}
		files, err := s.gather(ctx, pod, v.sources)
		if last := state.written[name]; err == nil && (last.number == 0 || !maps.EqualFunc(last.files, files, bytes.Equal)) {
			next := generation{last.number + 1, files}
			if err = next.publish(v, last); err == nil {
				state.written[name] = next
			}
		}
		if err != nil {
			failed = s.mountFailed(pod, name, err)
		}
	}
	if failed == nil {
		state.pod, state.at = pod, time.Now()
	}
	return failed
}

func (s *Set) gather(ctx context.Context, pod *corev1.Pod, sources []corev1.VolumeProjection) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, source := range sources {
		var data map[string][]byte
		var err error
		switch {
		case source.ConfigMap != nil:
			if data, err = s.Resolver.ConfigMap(ctx, pod, source.ConfigMap.Name, source.ConfigMap.Optional); err == nil {
				data, err = pick(data, source.ConfigMap.Items, source.ConfigMap.Optional, "configmap references non-existent config key")
			}
		case source.Secret != nil:
			if data, err = s.Resolver.Secret(ctx, pod, source.Secret.Name, source.Secret.Optional); err == nil {
				data, err = pick(data, source.Secret.Items, source.Secret.Optional, "references non-existent secret key")
			}
		case source.DownwardAPI != nil:
			data, err = s.downwardFiles(pod, source.DownwardAPI.Items)
		case source.ServiceAccountToken != nil:
			data = map[string][]byte{source.ServiceAccountToken.Path: []byte(s.Token(pod, source.ServiceAccountToken.Audience))}
		default:
			err = errors.New("it projects a source that is not simulated")
		}
		if err != nil {
			return nil, err
		}
		maps.Copy(files, data)
	}
	return files, nil
}

func pick(data map[string][]byte, items []corev1.KeyToPath, optional *bool, complaint string) (map[string][]byte, error) {
	if len(items) == 0 {
		return data, nil
	}
	picked := map[string][]byte{}
	for _, item := range items {
		if content, ok := data[item.Key]; ok {
			picked[item.Path] = content
		} else if !ptr.Deref(optional, false) {
			return nil, fmt.Errorf("%s: %s", complaint, item.Key)
		}
	}
	return picked, nil
}

func (s *Set) downwardFiles(pod *corev1.Pod, items []corev1.DownwardAPIVolumeFile) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, item := range items {
		var value string
		var err error
		if item.FieldRef != nil {
			value, err = podenv.PodField(pod, item.FieldRef.FieldPath)
		} else if item.ResourceFieldRef != nil {
			value, err = s.Resolver.ResourceField(pod, nil, item.ResourceFieldRef)
		}
		if err != nil {
			return nil, err
		}
		files[item.Path] = []byte(value)
	}
	return files, nil
}

// publish replaces all of a volume's files at once, by switching the link ..data as a real kubelet does. The previous
// set of files stays, for a reader that has already followed the link.
func (g generation) publish(v *volume, last generation) error {
	dir := v.dir
	folder := func(number int) string { return fmt.Sprint("..", number) }
	into := filepath.Join(dir, folder(g.number))
	err := errors.Join(os.RemoveAll(filepath.Join(dir, folder(g.number-2))), os.RemoveAll(into), disk.MakeDir(into))
	tops := map[string]bool{}
	for name, content := range g.files {
		if !filepath.IsLocal(name) || strings.HasPrefix(name, "..") {
			return fmt.Errorf("invalid path %q: must be relative, and neither contain nor start with '..'", name)
		}
		file := filepath.Join(into, name)
		err = errors.Join(err, disk.MakeDir(filepath.Dir(file)), os.WriteFile(file, content, 0o600), os.Chmod(file, v.modeOf(name)))
		tops[top(name)] = true
	}
	if err != nil {
		return err
	}
	link := filepath.Join(dir, "..data_tmp")
	err = errors.Join(os.Symlink(folder(g.number), link), os.Rename(link, filepath.Join(dir, "..data")))
	for name := range tops {
		if failed := os.Symlink(filepath.Join("..data", name), filepath.Join(dir, name)); !errors.Is(failed, fs.ErrExist) {
			err = errors.Join(err, failed)
		}
	}
	for name := range last.files {
		if !tops[top(name)] {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, top(name))))
		}
	}
	return err
}

func top(name string) string {
	first, _, _ := strings.Cut(filepath.Clean(name), "/")
	return first
}
