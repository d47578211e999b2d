package differential

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// goCommand runs the go program, and returns what it prints.
func goCommand(t testing.TB, args ...string) string {
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	require.NoError(t, err, "go %v", args)
	return string(output)
}

// buildSimulator returns the path of a new holdfast-sim.
func buildSimulator(t testing.TB) string {
	binary := filepath.Join(t.TempDir(), "holdfast-sim")
	goCommand(t, "build", "-ldflags=-s -w", "-o", binary, "../cmd/holdfast-sim")
	return binary
}
