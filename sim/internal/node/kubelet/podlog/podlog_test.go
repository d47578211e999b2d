package podlog

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestALongLogKeepsItsEnd(t *testing.T) {
	l, err := Create(filepath.Join(t.TempDir(), "log"), strings.NewReplacer())
	if err != nil {
		t.Fatal(err)
	}
	for range 2 * maxLogBytes / maxLineBytes {
		fmt.Fprint(l, strings.Repeat("x", maxLineBytes))
	}
	fmt.Fprint(l, "\nunfinished")
	l.Close()
	stream, err := l.Open(t.Context(), &corev1.PodLogOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	content, err := io.ReadAll(stream)
	if err != nil || len(content) > maxLogBytes+4*maxLineBytes || !strings.HasSuffix(string(content), "\nunfinished") {
		t.Errorf("the log has %d bytes and ends in %q: %v", len(content), content[max(0, len(content)-20):], err)
	}
}
