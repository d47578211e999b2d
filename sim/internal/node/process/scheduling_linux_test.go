package process

import (
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyTheChildRunsAsABatchProcess(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// inherited returns the timer slack and the scheduling policy of a new child.
	inherited := func(start func(func() error) error) []string {
		var output strings.Builder
		cmd := exec.Command("sh", "-c", "cat /proc/self/timerslack_ns; cut -d ' ' -f 41 /proc/self/stat")
		cmd.Stdout = &output
		require.NoError(t, start(cmd.Start))
		require.NoError(t, cmd.Wait())
		return strings.Fields(output.String())
	}
	plainly := func(start func() error) error { return start() }
	before := inherited(plainly)
	require.Equal(t, []string{"2000000", "3"}, inherited(asBatch))
	require.Equal(t, before, inherited(plainly))
}
