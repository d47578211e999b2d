// Package images is the simulator's container runtime. It finds a container's image, and hands the container to the
// runtime for that kind of image: Go programs, an executable of the host, or nothing at all.
package images

import (
	"strings"

	"github.com/holdfast-etcd/holdfast/sim/internal/node/cri"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/executable"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/reexec"
)

// Runtime is a [cri.Runtime].
type Runtime struct {
	Images []cri.Image
	// IdleImages makes a container whose image is not among Images pretend to run, with no process.
	IdleImages  bool
	Programs    reexec.Runtime
	Executables executable.Runtime
}

// HasImage reports whether a reference is among Images, or may run as an idle container.
func (r *Runtime) HasImage(reference string) bool {
	_, exists := r.lookUp(reference)
	return exists
}

// Create prepares a container for one run.
func (r *Runtime) Create(config cri.Config) (cri.Container, error) {
	switch image, _ := r.lookUp(config.Spec.Image); {
	case image == nil:
		return idle{config}, reexec.MakeRoot(config.Mounts)
	case image.Executable != "":
		return r.Executables.Create(config, *image)
	default:
		return r.Programs.Create(config, *image)
	}
}

// splitReference splits an image reference, and drops any digest. The tag is empty if the reference has none.
// Docker Hub's repositories get their short names.
func splitReference(reference string) (repository, tag string) {
	reference, _, _ = strings.Cut(reference, "@")
	reference = strings.TrimPrefix(strings.TrimPrefix(reference, "docker.io/"), "library/")
	if colon := strings.LastIndex(reference, ":"); colon > strings.LastIndex(reference, "/") {
		return reference[:colon], reference[colon+1:]
	}
	return reference, ""
}

// lookUp returns the image for a reference, and whether it can be pulled. The image is nil if it can be pulled only
// because IdleImages is set.
func (r *Runtime) lookUp(reference string) (image *cri.Image, exists bool) {
	repository, tag := splitReference(reference)
	if tag == "" {
		tag = "latest"
	}
	known := false
	for i, candidate := range r.Images {
		name, only := splitReference(candidate.Name)
		if name != repository || only != "" && only != tag {
			continue
		}
		if known = true; candidate.Tags != nil && !candidate.Tags(tag) {
			continue
		}
		if image == nil || only != "" {
			image = &r.Images[i]
		}
	}
	return image, image != nil || r.IdleImages && !known
}
