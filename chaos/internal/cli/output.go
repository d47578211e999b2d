package cli

import (
	"cmp"
	"io"
	"os"
	"sync"

	"golang.org/x/term"
)

// output is a writer that remembers its first failed write, so that a command whose output was lost cannot exit with 0.
type output struct {
	io.Writer
	mu  sync.Mutex
	err error
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	n, err := o.Writer.Write(p)
	o.err = cmp.Or(o.err, err)
	return n, err
}

func (o *output) failure() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.err
}

// terminal returns the file descriptor behind out. ok reports whether out is a terminal.
func terminal(out io.Writer) (fd int, ok bool) {
	if wrapped, ok := out.(*output); ok {
		out = wrapped.Writer
	}
	file, ok := out.(*os.File)
	if !ok {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}
