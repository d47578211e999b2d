package cli

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-etcd/holdfast/sim"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/executable"
	"github.com/holdfast-etcd/holdfast/sim/internal/testtool"
)

const asCommand = "HOLDFAST_SIM_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		os.Exit(Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	}
	m.Run()
}

// command returns holdfast-sim with these arguments, as a process of its own.
func command(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), asCommand+"=1", "HOME="+t.TempDir(), "KUBERNETES_SERVICE_HOST=other.invalid")
	return cmd
}

func run(t *testing.T, args ...string) (code int, output string) {
	cmd := command(t, args...)
	printed, _ := cmd.CombinedOutput() // The exit code says all that the error would.
	return cmd.ProcessState.ExitCode(), string(printed)
}

// begin starts the command, and returns the first line that it prints.
func begin(t *testing.T, args ...string) (*exec.Cmd, string) {
	cmd := command(t, args...)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	line, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	return cmd, line
}

func TestRunReturnsTheCommandsExitCodeOrNamesItsOwnFailure(t *testing.T) {
	for _, c := range []struct {
		args []string
		code int
		want string
	}{
		{[]string{"sh", "-c", `test -s "$KUBECONFIG" && echo "$USE_EXISTING_CLUSTER[$KUBERNETES_SERVICE_HOST]"; exit 7`}, 7, "true[]\n"},
		{[]string{"--", "sh", "-c", "kill -9 $$"}, 137, ""},
		{[]string{"--", "./missing"}, exitNotFound, "./missing"},
		{[]string{"--", "./cli.go"}, exitCannotRun, "permission denied"},
		{nil, exitOwnFailure, "name a command"},
		{[]string{"--image", "./manager", "true"}, exitOwnFailure, "give an image's name and an executable"},
		{[]string{"--image", "a=sh", "--image", "a=sh", "true"}, exitOwnFailure, "names a twice"},
		{[]string{"--disable", "jobs", "true"}, exitOwnFailure, `--disable names "jobs": the controllers are [`},
		{[]string{"--apply", "testdata/chart/values.yaml", "true"}, exitOwnFailure, "testdata/chart/values.yaml: document 1: apiVersion or kind is missing"},
		{[]string{"--dir", "testdata", "true"}, exitOwnFailure, "holds other files, such as chart"},
		{[]string{"--nodes", "0", "true"}, exitOwnFailure, "above zero"},
	} {
		code, output := run(t, append([]string{"run"}, c.args...)...)
		assert.Equal(t, c.code, code, "%v: %s", c.args, output)
		assert.Contains(t, output, c.want, c.args)
	}
}

func TestRunPassesASignalOnAndWaitsForTheCommand(t *testing.T) {
	cmd, _ := begin(t, "run", "sh", "-c", `trap "exit 9" TERM; echo up; while :; do sleep 0.05; done`)
	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	require.EqualError(t, cmd.Wait(), "exit status 9")
}

func TestEveryOptionHasAFlag(t *testing.T) {
	flags := upCommand().Flags()
	named := map[string]string{
		"Dir": "dir", "Resume": "dir", "CRDPaths": "crds", "Manifests": "apply", "WebhookPaths": "webhooks", "Nodes": "nodes", "ClusterDomain": "cluster-domain", "IPv6": "ipv6",
		"Speed": "speed", "Images": "image", "IdleImages": "idle-images", "VolumeSnapshots": "volume-snapshots", "Disable": "disable", "Bare": "bare", "Log": "verbose",
	}
	for option := range reflect.TypeFor[sim.Options]().Fields() {
		// KeepUnsynced is always set, since it matters only to StopNode and FailWrites, which no command calls.
		assert.Equal(t, option.Name != "KeepUnsynced", flags.Lookup(named[option.Name]) != nil, option.Name)
	}
}

func TestUpResumesAfterItWasKilled(t *testing.T) {
	dir, kubectl := filepath.Join(t.TempDir(), "it's here"), testtool.Kubectl(t)
	up, line := begin(t, "up", "--dir", dir)
	output, err := exec.Command("sh", "-c", line+`"$0" --cache-dir "$1" create configmap kept`, kubectl, t.TempDir()).CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.NoError(t, up.Process.Kill())
	require.Error(t, up.Wait())

	code, printed := run(t, "run", "--dir", dir, kubectl, "get", "configmap", "kept", "--output=name")
	require.Equal(t, []any{0, "configmap/kept\n"}, []any{code, printed})
	up, _ = begin(t, "up", "--dir", dir)
	require.NoError(t, up.Process.Signal(syscall.SIGINT))
	require.NoError(t, up.Wait())
	require.NoFileExists(t, filepath.Join(dir, sim.KubeconfigFile))
}

func TestWhereNamespacesAreForbiddenTheErrorNamesTheWayOut(t *testing.T) {
	testtool.Need(t, executable.Check(), "this test needs a user namespace of its own")
	// The limit is that of a new user namespace, so it applies to this one command.
	cmd := exec.Command("unshare", "--map-root-user", "sh", "-c", `echo 0 >/proc/sys/user/max_user_namespaces && exec "$0" run --image a=sh true`, os.Args[0])
	cmd.Env = command(t).Env
	output, err := cmd.CombinedOutput()
	require.EqualError(t, err, "exit status 125", "%s", output)
	require.Contains(t, string(output), "sysctl user.max_user_namespaces=")
}

func TestHelmInstallsTestsUpgradesRollsBackAndUninstalls(t *testing.T) {
	code, output := run(t, "run", "--idle-images", "sh", "-ec", `
		helm() { "$0" "$@" --timeout 1m >/dev/null; }
		greeting() { "$kubectl" get pods --selector app=demo --output 'jsonpath={.items[*].spec.containers[0].args[0]}{"\n"}'; }
		kubectl=$1
		helm install demo testdata/chart --wait && greeting
		helm test demo
		helm upgrade demo testdata/chart --set greeting=goodbye --wait && greeting
		helm upgrade demo testdata/chart --set hook=1 2>/dev/null || echo "the hook has failed"
		helm rollback demo 1 --wait && greeting
		helm uninstall demo --wait --cascade foreground && greeting`, testtool.Helm(t), testtool.Kubectl(t))
	require.Equal(t, []any{0, "hello\ngoodbye\nthe hook has failed\nhello\n\n"}, []any{code, output})
}
