package sim_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/sim"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/executable"
	"github.com/holdfast-etcd/holdfast/sim/internal/testprogram"
	"github.com/holdfast-etcd/holdfast/sim/internal/testtool"
)

// withExecutables starts a simulator that has the images "shell" and "program", which is package testprogram as an
// executable, beside the Go program of that package.
func withExecutables(t *testing.T, o sim.Options) site {
	testtool.Need(t, executable.Check(), "this test runs executables")
	t.Parallel()
	self, err := os.Executable()
	require.NoError(t, err)
	program := filepath.Join(t.TempDir(), testprogram.Name)
	require.NoError(t, os.Symlink(self, program))
	o.Images = append(testImages(), sim.Image{Name: "shell", Executable: "sh"}, sim.Image{Name: "docker.io/library/program", Executable: program})
	return newSite(t, o)
}

const sleeps = `image: shell, command: [sleep, "600"]`

func TestAnExecutableRunsInPlaceOfACommandThatTheHostLacks(t *testing.T) {
	s := withExecutables(t, sim.Options{})
	s.pod("p", `image: "program:v1", command: [/manager], args: [whoami=/var/run/secrets/kubernetes.io/serviceaccount]`, "")
	s.awaitLog("p", "I am system:serviceaccount:default:default\n")
	require.Equal(t, "a\n", s.exec("p", "/manager", "say=a", "exit=0"))
	require.Equal(t, "b\n", s.shell("p", "testprogram say=b exit=0"))
	require.Contains(t, s.exec("p", "/other"), "no such file")
	s.pod("q", `image: program, command: [/copied/manager], volumeMounts: [{name: d, mountPath: /copied}]`, "restartPolicy: Never, volumes: [{name: d, emptyDir: {}}]")
	require.Contains(t, s.awaitPod("q", inPhase(corev1.PodFailed)).Status.ContainerStatuses[0].State.Terminated.Message, "no such file")
}

func TestAnImagesOtherProgramsAreFoundBesideItsExecutable(t *testing.T) {
	testtool.Need(t, executable.Check(), "this test runs executables")
	t.Parallel()
	bin := t.TempDir()
	for _, name := range []string{"manager", "agent"} {
		require.NoError(t, os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\necho "+name+"\nsleep \"$1\"\n"), 0o755))
	}
	s := newSite(t, sim.Options{Images: []sim.Image{{Name: "both", Executable: filepath.Join(bin, "manager")}}})
	s.pod("p", `image: both, command: [/opt/image/agent, "600"]`, "")
	require.Equal(t, "agent\n", s.awaitLog("p", "\n"))
	require.Equal(t, "agent\n", s.exec("p", "/elsewhere/agent", "0"))
}

func TestAnImageHasItsFilesOfTheHostUnlessAVolumeHidesThem(t *testing.T) {
	testtool.Need(t, executable.Check(), "this test runs executables")
	t.Parallel()
	dir := t.TempDir()
	script := filepath.Join(dir, "probe")
	require.NoError(t, os.WriteFile(script, []byte("echo ran\n"), 0o644))
	s := newSite(t, sim.Options{Images: []sim.Image{{Name: "shell", Executable: "sh", HostFiles: map[string]string{"/usr/local/bin/probe.sh": script, "/opt/app/": dir, "/data/probe": script}}}})
	s.pod("p", sleeps+", volumeMounts: [{name: d, mountPath: /data}]", "volumes: [{name: d, emptyDir: {}}]")
	require.Equal(t, "ran\nran\n", s.shell("p", "sh /usr/local/bin/probe.sh; sh /opt/app/probe; ls /data"))
	require.Contains(t, s.shell("p", "touch /opt/app/new"), "Read-only file system")
	s.pod("q", sleeps+", volumeMounts: [{name: d, mountPath: /opt/app/config}]", "volumes: [{name: d, emptyDir: {}}]")
	s.awaitPod("q", func(p *corev1.Pod) bool { return isReady(p) || strings.Contains(p.Status.String(), "one by one") })
	require.NoDirExists(t, filepath.Join(dir, "config"))
}

func TestAWorkingDirectoryIsMadeWhereverItIs(t *testing.T) {
	s := withExecutables(t, sim.Options{})
	for i, dir := range []string{"/usr/src/holdfast-test", "/sh", "/var/lib/app"} {
		name := "p" + strconv.Itoa(i)
		s.pod(name, sleeps+", workingDir: "+dir, "")
		require.Equal(t, dir+"\n", s.shell(name, "touch f && pwd"))
	}
}

func TestAVolumeInTheExecutablesFolderIsRefusedAndLeavesNothingThere(t *testing.T) {
	testtool.Need(t, executable.Check(), "this test runs executables")
	t.Parallel()
	dir, err := os.MkdirTemp("/tmp", "holdfast-test-") // Containers have a /tmp of their own, so the folder must be mounted.
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	require.NoError(t, os.WriteFile(filepath.Join(dir, "server"), []byte("#!/bin/sh\nsleep 600\n"), 0o755))
	s := newSite(t, sim.Options{Images: []sim.Image{{Name: "server", Executable: filepath.Join(dir, "server")}}})
	s.pod("p", `image: server, volumeMounts: [{name: d, mountPath: "`+dir+`/config"}]`, "volumes: [{name: d, emptyDir: {}}]")
	s.awaitPod("p", func(p *corev1.Pod) bool {
		return isReady(p) || strings.Contains(p.Status.String(), "move the executable")
	})
	require.NoDirExists(t, filepath.Join(dir, "config"))
}

func TestAContainerHasItsMountsAndCannotChangeTheHost(t *testing.T) {
	s := withExecutables(t, sim.Options{})
	here, err := os.Getwd()
	require.NoError(t, err)
	s.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: m}, data: {run: "#!/bin/sh\necho ran"}}`)
	s.pod("p", sleeps+`, securityContext: {runAsUser: 1234}, volumeMounts: [{name: m, mountPath: /etc/app}, {name: m, mountPath: /bin/tool, subPath: run},
  {name: d, mountPath: /var/lib/app}, {name: d, mountPath: /frozen, readOnly: true}]`, `volumes: [{name: m, configMap: {name: m, defaultMode: 493}}, {name: d, emptyDir: {}}]`)
	require.Equal(t, "ran\nran\nkept\n1234\np\n", s.shell("p", "/etc/app/run; tool; echo kept >/var/lib/app/f; cat /frozen/f; id -u; uname -n"))
	kept, err := s.HostPath("default", "p", "c", "/var/lib/app/f")
	require.NoError(t, err)
	require.FileExists(t, kept)
	// Opening a file to append nothing changes nothing, even if this guard is broken.
	for _, file := range []string{"/frozen/f", "/etc/app/run", "/usr/bin/env", "/proc/sys/kernel/hostname", filepath.Join(here, "go.mod")} {
		require.Regexp(t, "Read-only file system|Permission denied|nonexistent", s.shell("p", ": >>'"+file+"'"), file)
	}
	hidden := filepath.Join(t.TempDir(), "secret")
	require.NoError(t, os.WriteFile(hidden, nil, 0o644))
	require.Contains(t, s.exec("p", "cat", hidden), "No such file")
}

func TestAReadOnlyRootStillTakesATerminationMessage(t *testing.T) {
	s := withExecutables(t, sim.Options{})
	s.pod("p", `image: shell, args: [-c, "touch /tmp/f 2>/dev/termination-log"], securityContext: {readOnlyRootFilesystem: true}`, "restartPolicy: Never")
	require.Contains(t, s.awaitPod("p", inPhase(corev1.PodFailed)).Status.ContainerStatuses[0].State.Terminated.Message, "Read-only file system")
}

func TestAContainersProcessesEndWithIt(t *testing.T) {
	s := withExecutables(t, sim.Options{})
	s.pod("p", sleeps, "")
	daemon := strings.TrimSpace(s.shell("p", `setsid sleep 600 >/dev/null 2>&1 & echo $!`))
	require.Empty(t, s.shell("p", "kill -0 "+daemon))
	before := s.Processes()
	require.NoError(t, s.SignalContainer("default", "p", "c", syscall.SIGKILL))
	s.awaitPod("p", func(p *corev1.Pod) bool { return isReady(p) && p.Status.ContainerStatuses[0].RestartCount == 1 })
	require.Contains(t, s.shell("p", "kill -0 "+daemon), "No such process")
	after := s.Processes()
	require.NoError(t, syscall.Kill(after[0], 0))
	require.NoError(t, s.Stop())
	for _, pid := range append(before, after...) {
		require.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
	}
}

func TestExecutablesAndGoProgramsShareOneNetwork(t *testing.T) {
	for name, ipv6 := range map[string]bool{"IPv4": false, "IPv6": true} {
		t.Run(name, func(t *testing.T) {
			s := withExecutables(t, sim.Options{IPv6: ipv6})
			for name, image := range map[string]string{"a": "program", "b": "program", "go": testprogram.Image} {
				s.apply(`{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {selector: {app: %[1]s}, ports: [{port: 80}]}}`, name)
				s.pod(name, `image: "`+image+`", args: ["serve=:80", "get=http://a/1", "get=http://b.default.svc/2", "get=http://go/3"]`, "")
			}
			for _, name := range []string{"a", "b", "go"} {
				require.Equal(t, "a /1\nb /2\ngo /3\n", s.awaitLog(name, "/3"))
			}
		})
	}
}

func TestAnExecutableSeesItsPeersAddressAndARefusalAndACutLink(t *testing.T) {
	s := withExecutables(t, sim.Options{})
	s.pod("server", `image: program, args: ["serve=:80", "serve=127.0.0.1:81"], readinessProbe: {tcpSocket: {port: 80}}`, "")
	s.pod("client", "image: program", "")
	ip := s.awaitPod("server", isReady).Status.PodIP
	require.Equal(t, s.awaitPod("client", isReady).Status.PodIP+"\n", s.exec("client", "testprogram", "get=http://"+ip+"/peer", "exit=0"))
	require.Contains(t, s.exec("client", "testprogram", "try=http://"+ip+":81", "exit=0"), "connection refused")
	heal := s.CutLink("default", "client", "server")
	require.False(t, s.reaches("client", "server", 80))
	heal()
	require.Equal(t, "server /\n", s.exec("client", "testprogram", "get=http://"+ip+"/", "exit=0"))
}

func TestAnExecutableThatIsMissingIsRefusedAtTheStart(t *testing.T) {
	_, err := sim.Start(t.Context(), sim.Options{Images: []sim.Image{{Name: "a", Executable: "./missing"}}})
	require.ErrorContains(t, err, `image a: exec: "./missing"`)
	for want, files := range map[string]map[string]string{"missing: no such file": {"/a": "missing"}, "needs an absolute path": {"a": "."}} {
		_, err = sim.Start(t.Context(), sim.Options{Images: []sim.Image{{Name: "a", Executable: "sh", HostFiles: files}}})
		require.ErrorContains(t, err, want)
	}
}
