package kubelet

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Image has the fields of sim.Image.
type Image struct {
	Name            string
	Tags            func(string) bool
	Entrypoint, Cmd []string
	Files           map[string]string
}

// failedPull is an image that a container could not get. None appears later, so it is tried once.
type failedPull struct {
	image string
	at    time.Time
}

// splitReference returns an empty tag for a reference that has none.
func splitReference(reference string) (repository, tag string) {
	reference, _, _ = strings.Cut(reference, "@")
	if colon := strings.LastIndex(reference, ":"); colon > strings.LastIndex(reference, "/") {
		return reference[:colon], reference[colon+1:]
	}
	return reference, ""
}

// lookUp returns a nil image for one that runs idle.
func (k *Kubelet) lookUp(reference string) (image *Image, exists bool) {
	repository, tag := splitReference(reference)
	if tag == "" {
		tag = "latest"
	}
	known := false
	for i, candidate := range k.Images {
		name, only := splitReference(candidate.Name)
		if name != repository || only != "" && only != tag {
			continue
		}
		if known = true; candidate.Tags != nil && !candidate.Tags(tag) {
			continue
		}
		if image == nil || only != "" {
			image = &k.Images[i]
		}
	}
	return image, image != nil || k.IdleImages && !known
}

// pull finds a container's image, or makes the container wait as it does on a real node.
func (w *worker) pull(c *container, spec *corev1.Container) (*Image, bool) {
	image, exists := w.lookUp(spec.Image)
	if exists {
		c.pull = failedPull{}
		return image, true
	}
	cause := fmt.Sprintf("failed to pull and unpack image %q: not found in the simulator's Options.Images", spec.Image)
	if c.pull.image != spec.Image {
		c.pull = failedPull{spec.Image, time.Now()}
		w.Recorder.Eventf(w.pod, corev1.EventTypeWarning, "Failed", "Failed to pull image %q: %s", spec.Image, cause)
	}
	switch backoff := c.pull.at.Add(w.Speed.Scale(firstBackoff)); {
	case spec.ImagePullPolicy == corev1.PullNever:
		c.wait("ErrImageNeverPull", fmt.Sprintf("Container image %q is not present with pull policy of Never", spec.Image))
	case time.Now().Before(backoff):
		c.wait("ErrImagePull", cause)
		w.wakeAt(backoff)
	default:
		c.wait("ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q: ErrImagePull: %s", spec.Image, cause))
	}
	return nil, false
}
