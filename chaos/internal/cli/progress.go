package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const (
	// linePeriod is the least time between two progress lines when the output is not a terminal.
	linePeriod = 10 * time.Second
	// barMax is the value of a full bar. The bar is kept below it, since the library stops drawing once it is full.
	barMax = 1000
	// barColumns is the room that the bar, the percentage and the elapsed time need. The text gets the rest of the line.
	barColumns = 34
)

// progress shows how far a command has come: as a bar on a terminal, and as a line now and then anywhere else.
type progress struct {
	out io.Writer
	// bar is nil unless the output is a terminal that can redraw a line.
	bar         *progressbar.ProgressBar
	began, last time.Time
}

func newProgress(out io.Writer) *progress {
	p := &progress{out: out, began: time.Now()}
	if _, ok := terminal(out); ok && os.Getenv("TERM") != "dumb" {
		p.bar = progressbar.NewOptions(barMax, progressbar.OptionSetWriter(out), progressbar.OptionSetWidth(10),
			progressbar.OptionSetTheme(progressbar.ThemeASCII), progressbar.OptionShowDescriptionAtLineEnd(),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(true))
	}
	return p
}

// show displays the fraction of the work that is done, from 0 to 1, with a text. Like log, it ignores a failed write,
// which Main reports.
func (p *progress) show(part float64, text string) {
	part = min(part, 1)
	if p.bar != nil {
		_ = p.bar.Set(min(int(part*barMax), barMax-1))
		p.bar.Describe(fmt.Sprintf("%.*s", max(0, p.columns()-barColumns), text))
	} else if time.Since(p.last) >= linePeriod {
		p.last = time.Now()
		fmt.Fprintf(p.out, "%3.0f%% %s %s\n", 100*part, time.Since(p.began).Round(time.Second), text)
	}
}

// columns returns the width of the terminal. A line that is longer would wrap, and could then not be redrawn.
func (p *progress) columns() int {
	fd, _ := terminal(p.out)
	if width, _, err := term.GetSize(fd); err == nil && width > 0 {
		return width
	}
	return 80
}

// log writes a line that stays on the screen. The bar comes back below it at the next call of show.
func (p *progress) log(line string) {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
	fmt.Fprintln(p.out, line)
}
