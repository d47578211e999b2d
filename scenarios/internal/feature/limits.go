package feature

import (
	"errors"
	"fmt"
	"strings"

	messages "github.com/cucumber/messages/go/v34"
)

// These limits on feature files are far above real use: the built-in ones come to a few hundred scenarios and a few
// thousand Gherkin steps.
const (
	// maxLine is the longest line, in bytes. Gherkin's parser panics at 64 KiB.
	maxLine    = 60_000
	maxColumns = 100
	// maxBlock is the longest doc string, in lines. The parser's time grows with the square of that length.
	maxBlock = 10_000

	// These limits apply to all the files of a run together, with each Background and each row of Examples filled in.
	maxScenarios = 10_000
	maxSteps     = 100_000
	maxText      = 16 << 20
	// textOverhead is added to the size of each name, tag, step and cell, so that empty ones also count.
	textOverhead = 16
)

// ErrTooLarge is returned when the features of a run exceed one of the limits.
var ErrTooLarge = errors.New("this is too much for one run")

// checkLines reports the lines and doc strings that the Gherkin parser cannot handle. It runs before the parser.
func (c *checker) checkLines() {
	var quotes string
	var opened int
	for i, line := range c.lines {
		if len(line) > maxLine {
			c.problem(int64(i+1), "the line has %d bytes, and may have at most %d", len(line), maxLine)
		}
		// The Gherkin parser does not end a line at a lone CR, so a step after one could become part of a comment.
		if strings.Contains(strings.TrimRight(line, "\r"), "\r") {
			c.problem(int64(i+1), "a line ends with CR alone: save the file with LF or CRLF line ends")
		}
		switch line = strings.TrimLeft(line, " \t"); {
		case quotes == "" && (strings.HasPrefix(line, `"""`) || strings.HasPrefix(line, "```")):
			quotes, opened = line[:3], i
		case quotes != "" && strings.HasPrefix(line, quotes):
			quotes = ""
		case quotes != "" && i-opened == maxBlock+1:
			c.problem(int64(opened+1), "the block that begins here has more than %d lines", maxBlock)
		}
	}
}

// Budget counts the scenarios, steps and text that the files of a run expand to, so that too much is refused before it
// takes any memory.
type Budget struct{ scenarios, steps, text int }

func (b *Budget) spend(d *Definition) error {
	rows := 0
	for _, examples := range d.Examples {
		if rows += len(examples.TableBody); examples.TableHeader != nil && len(examples.TableHeader.Cells) > maxColumns {
			return fmt.Errorf("the examples have %d columns, and may have at most %d", len(examples.TableHeader.Cells), maxColumns)
		}
	}
	if len(d.Examples) == 0 {
		rows = 1
	}
	b.scenarios, b.steps = b.scenarios+rows, b.steps+rows*d.stepCount()
	if len(d.Examples) == 0 && b.check() == nil {
		b.spendText(d, &messages.Examples{}, &messages.TableRow{})
	}
	for _, examples := range d.Examples {
		for _, row := range examples.TableBody {
			if b.check() == nil {
				b.spendText(d, examples, row)
			}
		}
	}
	return b.check()
}

func (b *Budget) check() error {
	const counted = "%w: with every background and row of examples filled in, the features come to more than %d %s"
	switch {
	case b.scenarios > maxScenarios:
		return fmt.Errorf(counted, ErrTooLarge, maxScenarios, "scenarios")
	case b.steps > maxSteps:
		return fmt.Errorf(counted, ErrTooLarge, maxSteps, "steps")
	case b.text > maxText:
		return fmt.Errorf(counted, ErrTooLarge, maxText>>20, "MiB of text")
	}
	return nil
}

// spendText counts the text of one scenario with one row of examples filled in. Gherkin fills in one column after another,
// so a value that names a later column multiplies the text. Each column is therefore counted before it is filled in.
func (b *Budget) spendText(d *Definition, examples *messages.Examples, row *messages.TableRow) {
	for _, tags := range [][]*messages.Tag{d.FeatureTags, d.RuleTags, d.Tags, examples.Tags} {
		for _, tag := range tags {
			b.text += textOverhead + len(tag.Name)
		}
	}
	fill := func(text string) {
		b.text += textOverhead + len(text)
		for i, cell := range row.Cells {
			name := examples.TableHeader.Cells[i].Value
			if b.text > maxText || !strings.Contains(text, "<") {
				return
			}
			name = "<" + name + ">"
			if b.text += strings.Count(text, name) * len(cell.Value); b.text <= maxText {
				text = strings.ReplaceAll(text, name, cell.Value)
			}
		}
	}
	fill(d.Name)
	for i := range d.stepCount() {
		step := d.Step(i)
		if fill(step.Text); step.DocString != nil {
			fill(step.DocString.MediaType)
			fill(step.DocString.Content)
		}
		if step.DataTable != nil {
			for _, row := range step.DataTable.Rows {
				for _, cell := range row.Cells {
					fill(cell.Value)
				}
			}
		}
	}
}
