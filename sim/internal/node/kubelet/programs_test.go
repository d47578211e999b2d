package kubelet_test

import (
	"bufio"
	"context"
	"fmt"
	"github.com/holdfast-etcd/holdfast/sim"
	"io"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const victimEnv = "TEST_VICTIM"

// victim is a program that starts a simulator with one container, prints the container's process ID, and waits to be
// killed.
func victim() {
	c, err := sim.Start(context.Background(), sim.Options{Images: images, Manifests: [][]byte{[]byte(podYAML("p", "args: [ignore-term]", ""))}})
	if err != nil {
		log.Fatal(err)
	}
	running := func(context.Context) (bool, error) { return len(c.Processes()) > 0, nil }
	if err := wait.PollUntilContextCancel(context.Background(), time.Millisecond, true, running); err != nil {
		log.Fatal(err)
	}
	fmt.Println(c.Processes()[0])
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(1)
}

func TestNoContainerOutlivesAKilledParent(t *testing.T) {
	t.Parallel()
	w, temp := world{t: t}, t.TempDir()
	parent := exec.CommandContext(t.Context(), os.Args[0])
	parent.Env, parent.Stderr = append(os.Environ(), victimEnv+"=1", "TMPDIR="+temp), os.Stderr
	_, err := parent.StdinPipe()
	w.must(err)
	out, err := parent.StdoutPipe()
	w.must(err)
	w.must(parent.Start())
	var child int
	_, err = fmt.Fscan(out, &child)
	w.must(err)
	w.must(parent.Process.Kill())
	w.refused(parent.Wait(), "killed")
	w.await(func() string {
		// Where no init process collects orphans, a dead child stays as a zombie.
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", child))
		programs, _ := filepath.Glob(filepath.Join(temp, "sim-programs-*"))
		return fmt.Sprint("dead: ", syscall.Kill(child, 0) != nil || strings.Contains(string(stat), ") Z "), ", programs: ", programs)
	}, "dead: true, programs: []")
}

func TestStopEndsEveryContainer(t *testing.T) {
	w := start(t, sim.Options{})
	w.pod("p", "args: [ignore-term, say=up]", "")
	w.await(w.log("p"), "up")
	child := w.Processes()[0]
	w.must(w.SignalContainer("default", "p", "main", syscall.SIGSTOP))
	w.must(w.Stop())
	w.refused(syscall.Kill(child, 0), "no such process")
}

// native is a program whose path and port are built in. It stores what it hears from itself through its pod's name.
func native() {
	address, err := sim.ListenAddress(7)
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		if conn, err := listener.Accept(); err == nil {
			fmt.Fprint(conn, "heard")
			conn.Close()
		}
	}()
	conn, err := sim.Dial(context.Background(), os.Getenv("HOSTNAME")+":7")
	if err != nil {
		log.Fatal(err)
	}
	heard, _ := io.ReadAll(conn)
	if err := os.WriteFile(sim.Path("/tmp/heard"), heard, 0o644); err != nil {
		log.Fatal(err)
	}
}

func TestAProgramCanAskForItsPathsAndPorts(t *testing.T) {
	w := start(t, sim.Options{})
	w.pod("p", "command: [renamed]", "restartPolicy: Never")
	w.await(w.status("p"), "Phase:Succeeded")
	file, err := w.HostPath("default", "p", "main", "/tmp/heard")
	w.must(err)
	if heard, err := os.ReadFile(file); string(heard) != "heard" || !strings.HasPrefix(file, w.Dir()) {
		t.Errorf("%s holds %q: %v", file, heard, err)
	}
}

func TestOnlyProgramsAreExecuted(t *testing.T) {
	w := start(t, sim.Options{})
	dir := w.NodePath("node-1", "/scripts")
	w.must(os.MkdirAll(dir, 0o755))
	w.must(os.WriteFile(filepath.Join(dir, "run"), []byte("#!/bin/sh\n"), 0o755))
	w.pod("p", "command: [/v/run], volumeMounts: [{name: v, mountPath: /v}]", "nodeName: node-1, restartPolicy: Never, volumes: [{name: v, hostPath: {path: /scripts}}]")
	w.await(w.status("p"), "Phase:Failed", "runs only the programs that were given to sim.Main")
}

func TestIdleImagesAreReadyWithoutAProcess(t *testing.T) {
	w := start(t, sim.Options{IdleImages: true})
	w.apply(`{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {initContainers: [{name: init, image: busybox}],
		containers: [{name: main, image: "nginx:1", readinessProbe: {httpGet: {port: 80}}}]}}`)
	w.await(w.status("p"), ready)
	if pids := w.Processes(); len(pids) > 0 {
		t.Errorf("an idle pod has processes %v", pids)
	}
	w.apply(`{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {initContainers: [{name: init, image: busybox}],
		containers: [{name: main, image: "nginx:2", readinessProbe: {httpGet: {port: 80}}}]}}`)
	w.await(w.status("p"), ready, "Image:nginx:2", "RestartCount:1")
	w.deletePod("p", 30)
	w.await(w.status("p"), "gone")
}

func TestImagesAreCheckedAtStart(t *testing.T) {
	for want, image := range map[string]sim.Image{
		"an image with no name": {},
		"use an absolute path":  {Name: "a", Files: map[string]string{"bin/a": "native"}},
		"give it to sim.Main":   {Name: "a", Files: map[string]string{"/bin/a": "unknown"}},
	} {
		_, err := sim.Start(t.Context(), sim.Options{Images: []sim.Image{image}})
		world{t: t}.refused(err, want)
	}
}

func TestAFollowedLogStreamsUntilTheContainerEnds(t *testing.T) {
	w := start(t, sim.Options{})
	w.pod("p", "args: [say=one, say=two, await=/tmp/go, say=three, exit=0]", "restartPolicy: Never")
	w.await(w.log("p"), "two")
	stream, err := w.pods.GetLogs("p", &corev1.PodLogOptions{Follow: true, Timestamps: true, TailLines: new(int64(1))}).Stream(t.Context())
	w.must(err)
	defer stream.Close()
	signal, err := w.HostPath("default", "p", "main", "/tmp/go")
	w.must(err)
	var texts []string
	for lines := bufio.NewScanner(stream); lines.Scan(); {
		stamp, text, _ := strings.Cut(lines.Text(), " ")
		_, err := time.Parse(time.RFC3339Nano, stamp)
		w.must(err)
		texts = append(texts, text)
		w.must(os.WriteFile(signal, nil, 0o644))
	}
	if got := fmt.Sprint(texts); got != "[two three]" {
		t.Errorf("the stream had %s", got)
	}
}

func TestADelayedLinkStillCarriesTraffic(t *testing.T) {
	w := start(t, sim.Options{})
	defer w.DelayLink("default", "client", "server", 5*time.Millisecond)()
	w.apply(`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}`)
	w.apply("%s", strings.Replace(podYAML("server", "args: ['serve=:80']", ""), "name: server", "name: server, labels: {app: web}", 1))
	w.pod("client", "args: ['get=http://web/first', 'get=http://web/second']", "")
	w.await(w.log("client"), "server /first\nserver /second\n")
}
