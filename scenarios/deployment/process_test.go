package deployment

import (
	"fmt"
	"io"
	"io/fs"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/prometheus/common/model"
	"github.com/prometheus/procfs"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-etcd/holdfast/operator/config"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/measure"
)

// process is a manager with its default timings, in a process of its own.
type process struct {
	*site
	cmd *exec.Cmd
	// metrics is the address on which it serves its metrics.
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
	access, err := clientcmd.LoadFromFile(s.kubeconfig())
	s.must(err)
	for _, user := range access.AuthInfos {
		user.Token = s.sim.ConfigFor(usualNamespace, account).BearerToken
	}
	s.must(clientcmd.WriteToFile(*access, kubeconfig))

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
	p.cmd.Env, p.cmd.Stderr = append(s.managerEnv(), "RELAY="+socket), &log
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
	s.awaitMetrics(p.metrics, prefixed("holdfast_"), series("controller_runtime_active_workers", model.LabelSet{"controller": "etcdcluster"}).equal(0))
	return p
}

// managerEnv returns the variables to which the operator's Deployment gives a fixed value.
func (s *site) managerEnv() (env []string) {
	content, err := fs.ReadFile(config.Files(), "manager/deployment.yaml")
	s.must(err)
	var deployment appsv1.Deployment
	s.must(yaml.Unmarshal(content, &deployment))
	for _, variable := range deployment.Spec.Template.Spec.Containers[0].Env {
		if variable.Value != "" {
			env = append(env, variable.Name+"="+variable.Value)
		}
	}
	return env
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
	pod, err := p.dial(p.Context(), "tcp", address)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(pod, conn)
		_ = pod.Close()
	}()
	_, _ = io.Copy(conn, io.MultiReader(strings.NewReader("+"), pod))
}

func (p *process) peakMB() float64 {
	peak, err := measure.PeakMB(p.cmd.Process.Pid)
	p.must(err)
	return peak
}

func (p *process) cpuSeconds() float64 {
	proc, err := procfs.NewProc(p.cmd.Process.Pid)
	p.must(err)
	stat, err := proc.Stat()
	p.must(err)
	return stat.CPUTime()
}
