package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/holdfast-etcd/holdfast/chaos/internal/report"
	"github.com/holdfast-etcd/holdfast/chaos/internal/summary"
)

// outcome is the result of the command fuzz or report.
type outcome struct {
	results *summary.Summary
	// gaps describe what is missing from the results. Any gap keeps the command from succeeding.
	gaps []string
	dir  string
	json bool
	// err is the error that ended the command early, or kept its report from being written.
	err error
}

// print prints the final lines of the output, and returns the error that decides the exit code.
func (o outcome) print(ctx context.Context, out io.Writer) error {
	s, unwritten := o.results, errors.Is(o.err, report.ErrUnwritten)
	lines := slices.Concat(s.Coverage(), s.Warnings(), o.gaps)
	if s.FirstInconclusive > 0 {
		lines = append(lines, fmt.Sprintf("The first run of %d of the trials was inconclusive.", s.FirstInconclusive))
	}
	if lines = append(lines, s.String()); !unwritten {
		lines = append(lines, "The report is "+filepath.Join(o.dir, report.Page))
	}
	_, err := fmt.Fprintln(out, strings.Join(lines, "\n"))
	if err == nil && o.json {
		err = json.NewEncoder(out).Encode(s)
	}
	if err != nil {
		unwritten, o.err = true, errors.Join(o.err, fmt.Errorf("the output could not be written: %w", err))
	}
	err = verdict(ctx, s.Passed, s.Failed, "no trial came to a verdict: see the report")
	if exit, ok := errors.AsType[exitError](err); ok {
		return exitError{exit.code, errors.Join(o.err, exit.cause)}
	}
	switch {
	case err != nil && !unwritten:
		return errors.Join(o.err, err)
	case o.err != nil:
		return exitError{exitIncomplete, o.err}
	case len(o.gaps) > 0:
		return exitError{exitIncomplete, errors.New("no trial failed, but the results are incomplete")}
	}
	return nil
}
