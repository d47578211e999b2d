package podspec

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
)

const defaultFileMode int32 = 0o644

var (
	fileMode = check.Of(func(f check.Field, mode int32) {
		f.Want(0 <= mode && mode <= 0o777, mode, "must be a number between 0 and 0777 (octal), both inclusive")
	})
	// filePath is where the kubelet writes a file in a volume. Names that begin with ".." are its own.
	filePath = check.All(check.LocalPath, check.Matches(func(s string) bool { return !strings.HasPrefix(s, "..") }, "must not start with '..'")).Required()
)

var volumeTypes = []check.Entry{
	check.Type[corev1.Volume]{
		Default: func(v *corev1.Volume) {
			check.Default(&v.VolumeSource, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
		},
		Fields: check.Fields{"name": check.DNSLabel.Required()},
		Check:  func(f check.Field, v *corev1.Volume) { f.Union(v.VolumeSource, "volume type") },
	},
	check.Type[corev1.EmptyDirVolumeSource]{Fields: check.Fields{"sizeLimit": check.Amount}},
	check.Type[corev1.HostPathVolumeSource]{
		Default: func(s *corev1.HostPathVolumeSource) { check.Default(&s.Type, new(corev1.HostPathUnset)) },
		Check: func(f check.Field, s *corev1.HostPathVolumeSource) {
			if f.At("path").Require(s.Path != "") {
				f.At("path").Is(s.Path, check.NoBacksteps)
				f.At("type").Is(s.Type, check.OneOf("", "BlockDevice", "CharDevice", "Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket"))
			}
		},
	},
	check.Type[corev1.NFSVolumeSource]{Fields: check.Fields{"server": check.Required, "path": check.AbsolutePath.Required()}},
	check.Type[corev1.PersistentVolumeClaimVolumeSource]{Fields: check.Fields{"claimName": check.Required}},
	check.Type[corev1.CSIVolumeSource]{Fields: check.Fields{"driver": check.DriverName.Required()}, Check: func(f check.Field, s *corev1.CSIVolumeSource) {
		if s.NodePublishSecretRef != nil {
			f.At("nodePublishSecretRef.name").Require(s.NodePublishSecretRef.Name != "")
			f.At("name").Is(s.NodePublishSecretRef.Name, check.DNSSubdomain)
		}
	}},
	check.Type[corev1.EphemeralVolumeSource]{Fields: check.Fields{"volumeClaimTemplate": check.Required}},
	check.Type[corev1.PersistentVolumeClaimTemplate]{Check: func(f check.Field, t *corev1.PersistentVolumeClaimTemplate) {
		f.At("metadata.labels").Is(t.Labels, check.Labels)
		f.At("metadata.annotations").Is(t.Annotations, check.Annotations)
		for _, name := range check.Members(t.ObjectMeta) {
			f.At("metadata").At(name).Forbid(name != "labels" && name != "annotations", "cannot be set")
		}
	}},
	check.Type[corev1.KeyToPath]{Fields: check.Fields{"key": check.Required, "path": filePath, "mode": fileMode}},
	check.Type[corev1.SecretVolumeSource]{
		Default: func(s *corev1.SecretVolumeSource) { check.Default(&s.DefaultMode, new(defaultFileMode)) },
		Fields:  check.Fields{"secretName": check.Required, "defaultMode": fileMode},
	},
	check.Type[corev1.ConfigMapVolumeSource]{
		Default: func(s *corev1.ConfigMapVolumeSource) { check.Default(&s.DefaultMode, new(defaultFileMode)) },
		Fields:  check.Fields{"defaultMode": fileMode},
		Check:   func(f check.Field, s *corev1.ConfigMapVolumeSource) { f.At("name").Require(s.Name != "") },
	},
	check.Type[corev1.DownwardAPIVolumeSource]{
		Default: func(s *corev1.DownwardAPIVolumeSource) { check.Default(&s.DefaultMode, new(defaultFileMode)) },
		Fields:  check.Fields{"defaultMode": fileMode, "items": check.Skip},
		Check:   func(f check.Field, s *corev1.DownwardAPIVolumeSource) { checkDownwardFiles(f, s.Items) },
	},
	check.Type[corev1.DownwardAPIProjection]{
		Fields: check.Fields{"items": check.Skip},
		Check:  func(f check.Field, s *corev1.DownwardAPIProjection) { checkDownwardFiles(f, s.Items) },
	},
	check.Type[corev1.DownwardAPIVolumeFile]{Fields: check.Fields{"path": filePath, "mode": fileMode}, Check: func(f check.Field, file *corev1.DownwardAPIVolumeFile) {
		f.Want((file.FieldRef == nil) != (file.ResourceFieldRef == nil), "", "exactly one of fieldRef and resourceFieldRef is required")
		checkFieldRef(f.At("fieldRef"), file.FieldRef, "metadata.labels", "metadata.annotations")
		f.At("resourceFieldRef.containerName").Require(file.ResourceFieldRef == nil || file.ResourceFieldRef.ContainerName != "")
	}},
	check.Type[corev1.ProjectedVolumeSource]{
		Default: func(s *corev1.ProjectedVolumeSource) { check.Default(&s.DefaultMode, new(defaultFileMode)) },
		Fields:  check.Fields{"defaultMode": fileMode},
		Check:   checkProjections,
	},
	check.Type[corev1.SecretProjection]{Check: func(f check.Field, s *corev1.SecretProjection) { f.At("name").Require(s.Name != "") }},
	check.Type[corev1.ConfigMapProjection]{Check: func(f check.Field, s *corev1.ConfigMapProjection) { f.At("name").Require(s.Name != "") }},
	check.Type[corev1.ServiceAccountTokenProjection]{
		Default: func(s *corev1.ServiceAccountTokenProjection) { check.Default(&s.ExpirationSeconds, new(int64(3600))) },
		Fields:  check.Fields{"expirationSeconds": check.Between(600, 1<<32)},
	},
}

// checkDownwardFiles reports the files' errors at their volume, with no index, as a real API server does.
func checkDownwardFiles(f check.Field, files []corev1.DownwardAPIVolumeFile) {
	for i := range files {
		f.Walk(&files[i])
	}
}

func checkProjections(f check.Field, volume *corev1.ProjectedVolumeSource) {
	taken := sets.New[string]()
	for i, source := range volume.Sources {
		f.At("sources").Index(i).Forbid(len(check.Members(source)) > 1, "may not specify more than 1 volume type per source")
		if token := source.ServiceAccountToken; token != nil {
			f.At("path").Is(token.Path, filePath)
		}
		var paths []string
		for _, item := range slices.Concat(ptr.Deref(source.Secret, corev1.SecretProjection{}).Items, ptr.Deref(source.ConfigMap, corev1.ConfigMapProjection{}).Items) {
			paths = append(paths, item.Path)
		}
		for _, item := range ptr.Deref(source.DownwardAPI, corev1.DownwardAPIProjection{}).Items {
			paths = append(paths, item.Path)
		}
		for _, name := range paths {
			f.Want(name == "" || !taken.Has(name), name, "conflicting duplicate paths")
			taken.Insert(name)
		}
	}
}
