package csidriver

import (
	"regexp"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/api/resource"
)

const (
	driverName         = "volumes.sim.holdfast.dev"
	expansionParameter = "sim.holdfast.dev/expansion"
	maxSizeParameter   = "sim.holdfast.dev/max-size"
	// modeParameter is the StorageClass parameter that sets the octal file mode of a volume's root directory. The
	// simulator has no file modes.
	modeParameter = "sim.holdfast.dev/mode"
	// pathAttribute of a volume says where every node has its files, so that a test can read them with no pod.
	pathAttribute = "sim.holdfast.dev/path"
)

// parameters are the parameters of a StorageClass.
type parameters map[string]string

var octalMode = regexp.MustCompile(`^[0-7]{3,4}$`)

// admit fails for a parameter that is malformed, and for a size above the maximum.
func (p parameters) admit(bytes int64) error {
	if mode, set := p[modeParameter]; set && !octalMode.MatchString(mode) {
		return status.Errorf(codes.InvalidArgument, "parameter %s is %q: use an octal mode, such as 0755", modeParameter, mode)
	}
	kinds := []string{"online", "offline", "slow", "never", "error"}
	if kind, set := p[expansionParameter]; set && !slices.Contains(kinds, kind) {
		return status.Errorf(codes.InvalidArgument, "parameter %s is %q: use one of %v", expansionParameter, kind, kinds)
	}
	text, set := p[maxSizeParameter]
	if !set {
		return nil
	}
	switch most, err := resource.ParseQuantity(text); {
	case err != nil:
		return status.Errorf(codes.InvalidArgument, "parameter %s is %q: %v", maxSizeParameter, text, err)
	case bytes > most.Value():
		return status.Errorf(codes.OutOfRange, "requested size %s exceeds the maximum of %s", resource.NewQuantity(bytes, resource.BinarySI), text)
	}
	return nil
}
