package deployment

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"k8s.io/client-go/tools/clientcmd"
)

// process is a manager with its default timings, in a process of its own.
type process struct {
	*site
	cmd *exec.Cmd
	// metrics is its address.
	metrics string
	// silent holds the IP addresses whose packets are lost.
	silent sync.Map
}

func (s *site) startProcess() *process {
	dir := s.TempDir()
	binary, kubeconfig, socket := filepath.Join(dir, "manager"), filepath.Join(dir, "kubeconfig"), filepath.Join(dir, "relay")
	if out, err := exec.CommandContext(s.Context(), "go", "build", "-ldflags=-s -w", "-o", binary, "./internal/relayed").CombinedOutput(); err != nil {
		s.Fatalf("%v: %s", err, out)
	}
	config, err := clientcmd.LoadFromFile(s.kubeconfig())
	s.must(err)
	for _, user := range config.AuthInfos {
		user.Token = s.sim.ConfigFor(usualNamespace, account).BearerToken
	}
	s.must(clientcmd.WriteToFile(*config, kubeconfig))

	p := &process{site: s, metrics: s.freeAddress()}
	relay, err := net.Listen("unix", socket)
	s.must(err)
	go func() {
		for conn, err := relay.Accept(); err == nil; conn, err = relay.Accept() {
			go p.relay(conn)
		}
	}()
	var log strings.Builder
	// The API server shares its cores with every member, and may be too slow for a Lease while they start.
	p.cmd = exec.Command(binary, "--kubeconfig="+kubeconfig, "--leader-elect=false", "--health-probe-bind-address=0", "--metrics-bind-address="+p.metrics)
	p.cmd.Env, p.cmd.Stderr = []string{"RELAY=" + socket}, &log
	s.must(p.cmd.Start())
	var running sync.WaitGroup
	running.Go(func() {
		if err := p.cmd.Wait(); err != nil {
			s.Errorf("the manager ended with %v:\n%s", err, &log)
		}
	})
	s.Cleanup(func() {
		_ = p.cmd.Process.Signal(syscall.SIGTERM)
		running.Wait()
		_ = relay.Close()
	})
	s.awaitMetrics(p.metrics, "holdfast_", `controller_runtime_active_workers{controller="etcdcluster"} 0`)
	return p
}

func (p *process) relay(conn net.Conn) {
	defer conn.Close()
	var address string
	if _, err := fmt.Fscanln(conn, &address); err != nil {
		return
	}
	host, _, _ := net.SplitHostPort(address)
	if _, silent := p.silent.Load(host); silent {
		_, _ = io.Copy(io.Discard, conn)
		return
	}
	pod, err := p.sim.DialContext(p.Context(), "tcp", address)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(pod, conn)
		_ = pod.Close()
	}()
	_, _ = io.Copy(conn, io.MultiReader(strings.NewReader("+"), pod))
}

// proc reads the fields that follow a mark in a file of Linux's about the process.
func (p *process) proc(file, mark string) []string {
	content, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.cmd.Process.Pid, file))
	p.must(err)
	_, rest, _ := strings.Cut(string(content), mark)
	return strings.Fields(rest)
}

func (p *process) number(text string) (n float64) {
	_, err := fmt.Sscan(text, &n)
	p.must(err)
	return n
}

// peakMB is the most that was ever resident, with the program's own code.
func (p *process) peakMB() float64 { return p.number(p.proc("status", "VmHWM:")[0]) * 1024 / 1e6 }

func (p *process) cpuSeconds() float64 {
	const user, system, ticksPerSecond = 11, 12, 100
	fields := p.proc("stat", ") ")
	return (p.number(fields[user]) + p.number(fields[system])) / ticksPerSecond
}
