package render

import (
	"net"
	"net/url"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/state"
)

var demo = Names{Namespace: "ns", Name: "demo"}

func TestAddressesWorkInBothFamilies(t *testing.T) {
	for _, ip := range []string{"10.0.0.7", "fd00::7"} {
		u, err := url.Parse("http://" + Address(ip, ProbePort) + HealthPath)
		if err != nil || u.Hostname() != ip || u.Port() != "2381" {
			t.Errorf("the address of %s reads as %v, %v", ip, u, err)
		}
	}
	etcd := podTemplate(demo, state.AppliedSpec{Domain: "corp.example"}, "agent").Spec.Containers[0]
	var listeners int
	for _, arg := range etcd.Command {
		flag, value, _ := strings.Cut(arg, "=")
		host, _, _ := net.SplitHostPort(strings.TrimPrefix(value, "http://"))
		if flag == "--listen-metrics-urls" {
			listeners++
			if !net.ParseIP(host).IsLoopback() {
				t.Errorf("%s is for the agent alone, and is not on the loopback", arg)
			}
		} else if strings.HasPrefix(flag, "--listen") {
			listeners++
			if host != "" && !net.ParseIP(host).IsUnspecified() {
				t.Errorf("%s is not a wildcard", arg)
			}
		} else if strings.Contains(flag, "advertise") && host != "$(POD_NAME).demo.ns.svc.corp.example" {
			t.Errorf("%s is not the pod's name", arg)
		}
	}
	for _, probe := range []*corev1.Probe{etcd.StartupProbe, etcd.LivenessProbe, etcd.ReadinessProbe} {
		if probe.HTTPGet.Host != "" {
			t.Errorf("a probe names the host %s", probe.HTTPGet.Host)
		}
	}
	if listeners != 4 {
		t.Errorf("found %d listeners, want the agent's and three of etcd's", listeners)
	}
}

func TestTheLongestNameFitsEveryDerivedName(t *testing.T) {
	n := Names{Name: strings.Repeat("a", 40)}
	// The StatefulSet's revision is its name and a hash of ten characters, and becomes a label.
	for _, name := range []string{n.Pod(MaxMembers - 1), n.Claim(MaxMembers - 1), n.ConfigMapName(), n.ClientService(), n.Name + "-0123456789"} {
		if problems := validation.IsDNS1035Label(name); len(problems) > 0 {
			t.Errorf("%s: %v", name, problems)
		}
	}
}

func TestOptionsStayText(t *testing.T) {
	if args := command(demo, state.AppliedSpec{Process: state.Process{Options: []string{"--x=$(POD_NAME)"}}}); !slices.Contains(args, "--x=$$(POD_NAME)") {
		t.Errorf("the kubelet would expand the option in %q", args)
	}
}
