package lifecycle

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"

	"github.com/creack/pty"
	"k8s.io/client-go/tools/remotecommand"

	"github.com/holdfast-etcd/holdfast/sim/internal/node/cri"
)

// attachedChunks is how far the output of an attached client may fall behind before the client is dropped.
const attachedChunks = 1024

// output is where a container's own process writes: its log, and whoever is attached.
type output struct {
	log      io.Writer
	mu       sync.Mutex
	attached map[chan []byte]bool
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for client := range o.attached {
		select {
		case client <- bytes.Clone(p):
		default:
			delete(o.attached, client)
			close(client)
		}
	}
	return o.log.Write(p)
}

func (o *output) attach() (chunks chan []byte, detach func()) {
	chunks = make(chan []byte, attachedChunks)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.attached[chunks] = true
	return chunks, func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		delete(o.attached, chunks)
	}
}

// Attach connects a client to the container's own process, until either ends.
func (r *Run) Attach(ctx context.Context, client remotecommand.StreamOptions) (int, error) {
	chunks, detach := r.output.attach()
	defer detach()
	if client.Stdin != nil && r.stdin != nil {
		go func() {
			if _, _ = io.Copy(r.stdin, client.Stdin); r.Spec.StdinOnce {
				r.stdin.Close()
			}
		}()
	}
	to := cmp.Or(client.Stdout, client.Stderr, io.Discard)
	for {
		select {
		case chunk, open := <-chunks:
			if !open {
				return 0, errors.New("the client reads the container's output too slowly")
			}
			if _, err := to.Write(chunk); err != nil {
				return 0, err
			}
		case <-r.done:
			if len(chunks) == 0 {
				return 0, nil
			}
		case <-ctx.Done():
			return 0, nil
		}
	}
}

// Exec runs a command in the container, and returns its exit code. The command is killed if the client leaves, or the
// container ends.
func (r *Run) Exec(ctx context.Context, command []string, client remotecommand.StreamOptions) (code int, err error) {
	streams := cri.Streams{Stdout: client.Stdout, Stderr: client.Stderr, Terminal: client.Tty}
	var ours *os.File
	if client.Tty {
		ours, streams.Stdin, err = pty.Open()
	} else if client.Stdin != nil {
		streams.Stdin, ours, err = os.Pipe()
	}
	if err != nil {
		return 0, err
	}
	defer ours.Close()
	child, err := r.Container.Exec(command, streams)
	if streams.Stdin.Close(); err != nil {
		return 0, err
	}
	kill := func() { child.Signal(syscall.SIGKILL) }
	defer context.AfterFunc(ctx, kill)()
	defer context.AfterFunc(r.ctx, kill)()
	if client.Stdin != nil {
		go func() {
			if _, _ = io.Copy(ours, client.Stdin); !client.Tty {
				ours.Close()
			}
		}()
	}
	if client.Tty {
		go func() {
			for size := client.TerminalSizeQueue.Next(); size != nil; size = client.TerminalSizeQueue.Next() {
				_ = pty.Setsize(ours, &pty.Winsize{Rows: size.Height, Cols: size.Width}) // It fails only after the exit.
			}
		}()
		_, _ = io.Copy(cmp.Or(client.Stdout, io.Discard), ours) // A terminal ends with an error once no process has it open.
	}
	return child.Wait(), nil
}
