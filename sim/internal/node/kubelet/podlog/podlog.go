// Package podlog stores the output of a container in a file, and serves it as the log subresource of a pod does.
package podlog

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	// maxLogBytes is the size at which a real kubelet rotates a log, and stops serving what came before.
	maxLogBytes = 10 << 20
	// maxLineBytes is the length at which an unfinished line is written out anyway.
	maxLineBytes = 64 << 10
	stampLayout  = "2006-01-02T15:04:05.000000000Z"
)

// File is the log of one run of a container. Each line on disk begins with its time.
type File struct {
	name   string
	filter *strings.Replacer

	mu sync.Mutex
	// file is nil once the log is closed.
	file      *os.File
	partial   []byte
	size      int64
	rotations int
	grown     chan struct{}
}

// Create starts an empty log file. The filter is applied to all that is written to it.
func Create(name string, filter *strings.Replacer) (*File, error) {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o644)
	return &File{name: name, filter: filter, file: file, grown: make(chan struct{})}, err
}

// Find returns the log of a run that has ended, or nil if there is no such file.
func Find(name string) *File {
	info, err := os.Stat(name)
	if err != nil {
		return nil
	}
	return &File{name: name, size: info.Size()}
}

// Write adds output to the log. It never fails, since an error would break the container's output pipe and kill its
// program.
func (l *File) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.partial = append(l.partial, p...)
	end := bytes.LastIndexByte(l.partial, '\n') + 1
	if len(l.partial)-end > maxLineBytes {
		l.partial = append(l.partial, '\n')
		end = len(l.partial)
	}
	l.store(l.partial[:end])
	l.partial = l.partial[:copy(l.partial, l.partial[end:])]
	return len(p), nil
}

func (l *File) store(lines []byte) {
	if l.file == nil {
		return
	}
	if l.size > maxLogBytes && l.file.Truncate(0) == nil {
		l.size = 0
		l.rotations++
	}
	var out bytes.Buffer
	stamp := time.Now().UTC().Format(stampLayout) + " "
	for line := range strings.Lines(l.filter.Replace(string(lines))) {
		out.WriteString(stamp)
		out.WriteString(line)
	}
	n, _ := l.file.Write(out.Bytes())
	l.size += int64(n)
	close(l.grown)
	l.grown = make(chan struct{})
}

// Close writes out an unfinished line and ends the log, which can still be read.
func (l *File) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.store(l.partial)
	l.file.Close()
	l.file, l.partial = nil, nil
}

// position records how much of the log a reader has read.
type position struct {
	rotations int
	offset    int64
}

// read returns what was logged after the position at, and a channel that is closed when there may be more. The channel
// is nil once the log has ended.
func (l *File) read(file *os.File, at *position) ([]byte, <-chan struct{}, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if at.rotations != l.rotations {
		*at = position{rotations: l.rotations}
	}
	content := make([]byte, l.size-at.offset)
	_, err := file.ReadAt(content, at.offset)
	if at.offset = l.size; l.file == nil {
		return content, nil, err
	}
	return content, l.grown, err
}

// Open returns a stream of the log with the given options, except LimitBytes, which the API server applies.
func (l *File) Open(ctx context.Context, opts *corev1.PodLogOptions) (io.ReadCloser, error) {
	file, err := os.Open(l.name)
	if err != nil {
		return nil, err
	}
	r, w := io.Pipe()
	go func() {
		defer file.Close()
		w.CloseWithError(l.stream(ctx, file, opts, bufio.NewWriter(w)))
	}()
	return r, nil
}

func (l *File) stream(ctx context.Context, file *os.File, opts *corev1.PodLogOptions, w *bufio.Writer) error {
	var since time.Time
	if opts.SinceTime != nil {
		since = opts.SinceTime.Time
	} else if opts.SinceSeconds != nil {
		since = time.Now().Add(-time.Duration(*opts.SinceSeconds) * time.Second)
	}
	oldest := since.UTC().Format(stampLayout)
	var at position
	for first := true; ; first = false {
		content, grown, err := l.read(file, &at)
		if err != nil {
			return err
		}
		var lines []string
		for line := range strings.Lines(string(content)) {
			if stamp, text, _ := strings.Cut(line, " "); stamp < oldest {
				continue
			} else if !opts.Timestamps {
				line = text
			}
			lines = append(lines, line)
		}
		if first && opts.TailLines != nil {
			lines = lines[max(0, int64(len(lines))-max(0, *opts.TailLines)):]
		}
		for _, line := range lines {
			_, _ = w.WriteString(line) // Flush reports the error.
		}
		if err := w.Flush(); err != nil || !opts.Follow || grown == nil {
			return err
		}
		select {
		case <-grown:
		case <-ctx.Done():
			return nil
		}
	}
}
