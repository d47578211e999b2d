package kubelet

import (
	"fmt"
	"time"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
)

// failedPull records that an image could not be pulled, and when. The simulator's set of images is fixed, so the
// failure is reported once.
type failedPull struct {
	image string
	at    time.Time
}

// pull reports whether a container's image exists. If not, it sets the waiting reason that a real node would give.
func (w *worker) pull(c *container, spec *corev1.Container) bool {
	if _, err := reference.ParseNormalizedNamed(spec.Image); err != nil {
		c.wait("InvalidImageName", fmt.Sprintf("Failed to apply default image tag %q: couldn't parse image name %[1]q: %v", spec.Image, err))
		return false
	}
	if w.Runtime.HasImage(spec.Image) {
		c.pull = failedPull{}
		return true
	}
	cause := fmt.Sprintf("failed to pull and unpack image %q: the simulator has no such image: name it in Options.Images or with --image, or use idle images", spec.Image)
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
	return false
}
