// Package process runs containers as children of this process. A child is the
// running binary, executed again under the name of a registered program.
package process

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync/atomic"
)

const (
	// childEnv is the environment variable that marks a child process, and any process that the child starts in turn.
	childEnv = "SIM_CHILD"
	// freshEnv is set in a child's environment until the child has registered with the reaper, the process that kills
	// leftover children when the parent dies.
	freshEnv = "SIM_FRESH"
	// reaperFD is the file descriptor on which a new child finds the pipe to the reaper.
	reaperFD = 3
)

var registry atomic.Pointer[map[string]func()]

// Dispatch does one of two things. In a child process it calls prepare, runs the program that argv[0] names, and exits.
// In the parent process it only records the programs and returns.
func Dispatch(programs map[string]func(), prepare func()) {
	if os.Getenv(childEnv) == "" {
		registry.Store(&programs)
		return
	}
	if os.Getenv(freshEnv) != "" {
		announce()
	}
	main, ok := programs[programName(os.Args[0], programs)]
	if !ok {
		// Returning would run the parent's main, or its tests, in a container.
		fmt.Fprintf(os.Stderr, "exec %s: no program of that name was given to sim.Main\n", os.Args[0])
		os.Exit(127)
	}
	if os.Getenv("GOGC") == startupGOGC {
		debug.SetGCPercent(100)
	}
	prepare()
	main()
	os.Exit(0)
}

// Registered reports whether Dispatch was given a program of that name.
func Registered(name string) bool {
	programs := registry.Load()
	return programs != nil && (*programs)[name] != nil
}

// programName returns the program that argv[0] names. It prefers the target of a link, since an image may hold a
// program under any file name.
func programName(argv0 string, programs map[string]func()) string {
	if target, err := filepath.EvalSymlinks(argv0); err == nil && strings.Contains(argv0, "/") && programs[filepath.Base(target)] != nil {
		return filepath.Base(target)
	}
	return filepath.Base(argv0)
}

// announce registers this process group with the reaper, which kills the group if the parent dies. The child does so
// itself, since the parent could be killed between the fork and the registration. The reaper waits for as long as a
// child has its pipe open.
func announce() {
	pipe := os.NewFile(reaperFD, "reaper")
	_, err := fmt.Fprintf(pipe, "+ %d\n", os.Getpid())
	pipe.Close()
	if err != nil {
		fmt.Fprintln(os.Stderr, "the simulator's reaper is gone:", err)
		os.Exit(126)
	}
	os.Unsetenv(freshEnv)
}
