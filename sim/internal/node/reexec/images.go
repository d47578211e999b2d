package reexec

import "strings"

// Image is a container image whose files are Go programs. It has the fields of sim.Image, which describes them.
type Image struct {
	Name            string
	Tags            func(string) bool
	Entrypoint, Cmd []string
	Files           map[string]string
}

// splitReference splits an image reference, and drops any digest. The tag is empty if the reference has none.
func splitReference(reference string) (repository, tag string) {
	reference, _, _ = strings.Cut(reference, "@")
	if colon := strings.LastIndex(reference, ":"); colon > strings.LastIndex(reference, "/") {
		return reference[:colon], reference[colon+1:]
	}
	return reference, ""
}

// lookUp returns the image for a reference, and whether it can be pulled. The image is nil if it can be pulled only
// because IdleImages is set.
func (r *Runtime) lookUp(reference string) (image *Image, exists bool) {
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
