package images

import (
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/node/cri"
)

// ExitAnnotation of a pod is the code with which its idle containers exit at once, or "never".
const ExitAnnotation = "sim.holdfast.dev/idle-exit-code"

// idle is a container that only pretends to run.
type idle struct{ cri.Config }

func (idle) Idle() bool                      { return true }
func (idle) RealTime() bool                  { return false }
func (idle) OutputFilter() *strings.Replacer { return strings.NewReplacer() }

// Start starts no process. A container that is meant to end, such as an init container or one of a Job, ends well.
func (c idle) Start(cri.Streams) (cri.Process, error) {
	sidecar := c.Spec.RestartPolicy != nil
	switch told := c.Pod.Annotations[ExitAnnotation]; {
	case c.Init, told == "" && !sidecar && c.Pod.Spec.RestartPolicy != corev1.RestartPolicyAlways:
		return cri.NewExitedProcess(0), nil
	case sidecar || told == "" || told == "never":
		return cri.NewIdleProcess(), nil
	default:
		code, err := strconv.ParseUint(told, 10, 8)
		if err != nil {
			return nil, fmt.Errorf(`the annotation %s is %q: use a number from 0 to 255, or "never"`, ExitAnnotation, told)
		}
		return cri.NewExitedProcess(int(code)), nil
	}
}

// Exec pretends that any command succeeds, with no output.
func (idle) Exec([]string, cri.Streams) (cri.Process, error) { return cri.NewExitedProcess(0), nil }
