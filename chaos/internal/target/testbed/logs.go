package testbed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-etcd/holdfast/sim"
)

// panicLine matches how Go's runtime, controller-runtime and Rust report a panic, with the lines after it. Each line of a
// log file begins with its time.
var panicLine = regexp.MustCompile(`(?m)^\S+ (panic: |fatal error: |.*Observed a panic|thread .* panicked at ).*(\n.*){0,12}`)

// logReader looks through the operator's logs, and reads each part once.
type logReader struct {
	mu    sync.Mutex
	read  map[string]int64
	panic string
}

// files lists the logs of each run of the operator's container, oldest first within each pod.
func (*logReader) files(b *Bed) []string {
	o := b.Target.Operator
	dir := filepath.Join(b.Cluster.Dir(), "logs", o.Namespace)
	pods, _ := os.ReadDir(dir)
	var names []string
	for _, pod := range pods {
		runs, _ := os.ReadDir(filepath.Join(dir, pod.Name(), o.Container))
		for _, run := range runs {
			if o.HasPod(pod.Name()) {
				names = append(names, filepath.Join(dir, pod.Name(), o.Container, run.Name()))
			}
		}
	}
	return names
}

func (l *logReader) runs(b *Bed) int { return len(l.files(b)) }

// Panic returns the first panic in the operator's logs, or "".
func (b *Bed) Panic() string {
	l := &b.logs
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.read == nil {
		l.read = map[string]int64{}
	}
	for _, name := range l.files(b) {
		f, err := os.Open(name)
		if err != nil {
			continue
		}
		if info, err := f.Stat(); err == nil && info.Size() < l.read[name] {
			l.read[name] = 0 // The log has been rotated.
		}
		text, _ := io.ReadAll(io.NewSectionReader(f, l.read[name], 1<<30))
		_ = f.Close()
		l.read[name] += int64(len(text))
		// The plain search spares most logs the much slower pattern.
		if part := string(text); l.panic == "" && (strings.Contains(part, "panic") || strings.Contains(part, "fatal error")) {
			l.panic = withoutTimes(strings.Split(panicLine.FindString(part), "\n"))
		}
	}
	return l.panic
}

func withoutTimes(lines []string) string {
	for i, line := range lines {
		_, line, _ = strings.Cut(line, " ")
		lines[i] = fmt.Sprintf("%.600s", line)
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// Hints returns the latest warnings, and the operator's errors or else the end of its log. They
// mostly say why something has not happened.
func (b *Bed) Hints(ctx context.Context) string {
	const shown = 5
	var hints []string
	started := b.Quiet() > 0
	warnings := slices.DeleteFunc(b.events(ctx), func(e corev1.Event) bool {
		// The operator's probes fail for a moment at each start.
		return e.Type != corev1.EventTypeWarning || started && e.Reason == "Unhealthy" && b.Target.Operator.HasPod(e.InvolvedObject.Name)
	})
	for _, e := range warnings[max(0, len(warnings)-shown):] {
		hints = append(hints, fmt.Sprintf("%.400s", describe(e)))
	}
	if logged := b.Errors(1); started && len(logged) > 0 {
		return strings.Join(slices.Concat(hints, []string{"The operator has logged these errors:"}, logged), "\n")
	}
	for _, name := range slices.Backward(b.logs.files(b)) {
		if content, _ := os.ReadFile(name); len(content) > 0 {
			// The frames of a stack trace would push out the message above them.
			lines := slices.DeleteFunc(strings.Split(strings.TrimSpace(string(content)), "\n"), stackFrame.MatchString)
			return strings.Join(append(hints, "The operator's log ends with:", withoutTimes(lines[max(0, len(lines)-shown):])), "\n")
		}
	}
	return strings.Join(append(hints, "The operator has logged nothing."), "\n")
}

var stackFrame = regexp.MustCompile(`^\S+ (\t|[\w./-]+\.[\w().*\[\]]+$)`)

func (b *Bed) events(ctx context.Context) []corev1.Event {
	var events corev1.EventList
	_ = b.Client.List(ctx, &events) // They only help to explain a failure.
	slices.SortStableFunc(events.Items, func(a, b corev1.Event) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return events.Items
}

func describe(e corev1.Event) string {
	return fmt.Sprintf("%s %s, for %s %s: %s", e.Type, e.Reason, e.InvolvedObject.Kind, e.InvolvedObject.Name, e.Message)
}

// SaveEvidence writes every container's log, the events, and the objects but for Secrets into a folder.
func (b *Bed) SaveEvidence(ctx context.Context, dir string) error {
	var events, objects []byte
	for _, e := range b.events(ctx) {
		events = fmt.Appendln(events, e.CreationTimestamp.UTC().Format("15:04:05"), describe(e))
	}
	var stored []sim.Object
	func() {
		defer b.lock()()
		stored = b.tracker.Objects()
	}()
	var err error
	for _, obj := range stored {
		if _, secret := obj.(*corev1.Secret); !secret {
			shown := obj.DeepCopyObject().(client.Object)
			shown.SetManagedFields(nil)
			text, failed := yaml.Marshal(shown)
			objects, err = fmt.Appendf(objects, "---\n%s", text), errors.Join(err, failed)
		}
	}
	if logs := filepath.Join(b.Cluster.Dir(), "logs"); len(b.logs.files(b)) > 0 {
		err = errors.Join(err, os.CopyFS(filepath.Join(dir, "logs"), os.DirFS(logs)))
	}
	return errors.Join(err, os.WriteFile(filepath.Join(dir, "events.log"), events, 0o644), os.WriteFile(filepath.Join(dir, "objects.yaml"), objects, 0o644))
}
