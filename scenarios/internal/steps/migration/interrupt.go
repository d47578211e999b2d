package migration

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps/kubectl"
)

// mostWrites limits how often an interrupted command is run, in case it never finishes.
const mostWrites = 100

func interruptSteps() []step.Step {
	return step.Topic("Migration", true,
		step.New(`"kubectl holdfast (migrate [^"]+)" is cut off after each of at least (\d+) writes, and run again`,
			`"kubectl holdfast migrate start demo" is cut off after each of at least 5 writes, and run again`, interruptAndResume),
		step.New(`the start of the migration is cut off after each of at least (\d+) writes, and reverted without a trace`,
			`the start of the migration is cut off after each of at least 5 writes, and reverted without a trace`, interruptAndRevert),
	)
}

// interruptAndResume interrupts a `kubectl holdfast` command after its first write and runs it again, until a run has
// nothing left to write. It fails if that takes fewer than fewest interruptions.
func interruptAndResume(s *scene.Scene, command string, fewest int) error {
	args, err := kubectl.ParseArgs(command)
	if err != nil {
		return err
	}
	for cuts := range mostWrites {
		if !interrupt(s, args, 1) {
			return errors.Join(kubectl.CheckResult(s, "succeeds", ""), scene.Expect(cuts >= fewest, "expected at least %d writes\nfound: %d", fewest, cuts))
		}
	}
	return fmt.Errorf("the command still writes after %d runs", mostWrites)
}

// interruptAndRevert interrupts `migrate start` after one write, then after two, and so on, and checks each time that
// `migrate revert` restores the old cluster. The last start runs to its end, and is reverted too.
func interruptAndRevert(s *scene.Scene, fewest int) error {
	if oldClusterOf(s) == nil {
		return errNotOld
	}
	for cuts := range mostWrites {
		cut := interrupt(s, []string{"migrate", "start", s.Cluster.Key.Name}, cuts+1)
		if err := kubectl.CheckResult(s, "succeeds", ""); !cut && err != nil {
			return err
		}
		kubectl.RunArgs(s, s.Cluster.Key.Namespace, "", "migrate", "revert", s.Cluster.Key.Name)
		if err := errors.Join(kubectl.CheckResult(s, "succeeds", ""), oldAsItWas(s, oldClusterOf(s))); err != nil {
			return fmt.Errorf("after %d writes: %w", cuts+1, err)
		}
		if !cut {
			return scene.Expect(cuts >= fewest, "expected at least %d writes\nfound: %d", fewest, cuts)
		}
	}
	return fmt.Errorf("the command makes more than %d writes", mostWrites)
}

// interrupt runs the kubectl plugin and cancels it once the API has accepted the given number of writes, before the
// plugin gets the last response. It returns true if it cancelled the plugin, and false if the plugin finished first.
func interrupt(s *scene.Scene, args []string, writes int) bool {
	ctx, cancel := context.WithCancel(s.Ctx)
	defer cancel()
	kubectl.RunWith(s, ctx, s.Cluster.Key.Namespace, "", args, func(next http.RoundTripper) http.RoundTripper {
		return promhttp.RoundTripperFunc(func(request *http.Request) (*http.Response, error) {
			response, err := next.RoundTrip(request)
			if err != nil || response.StatusCode/100 != 2 || !isWrite(request) {
				return response, err
			}
			if writes--; writes > 0 {
				return response, nil
			}
			cancel()
			return nil, errors.Join(ctx.Err(), response.Body.Close())
		})
	})
	return writes <= 0
}

// isWrite reports whether a request changes something, which dry runs and access reviews do not. A deletion has its dry-run
// option in its body.
func isWrite(request *http.Request) bool {
	if request.Method == http.MethodGet || request.URL.Query().Has("dryRun") || strings.HasSuffix(path.Base(request.URL.Path), "accessreviews") {
		return false
	}
	if request.Method != http.MethodDelete || request.GetBody == nil {
		return true
	}
	body, err := request.GetBody()
	if err != nil {
		return true
	}
	options, _ := io.ReadAll(body)
	return !bytes.Contains(options, []byte(`"dryRun"`))
}
