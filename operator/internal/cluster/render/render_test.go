package render

import (
	"net"
	"net/url"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/state"
)

var demo = Names{Namespace: "ns", Name: "demo"}

func TestAddressesWorkInBothFamilies(t *testing.T) {
	for _, ip := range []string{"10.0.0.7", "fd00::7"} {
		u, err := url.Parse("http://" + Address(ip, ProbePort) + healthPath)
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

// Every later release must read this, and must not restart the pods that were made from it.
func TestFormatVersion1(t *testing.T) {
	stored := map[string]string{
		protocol.PlanFile: `{"version":1,"token":"T","seats":{"demo-0":{"volume":"N","id":"a0","learner":true,"grant":{"kind":"Join","initialCluster":"x","since":"2026-01-02T03:04:05Z"}}},` +
			`"setAside":{"demo-1":"M"},"quotaBytes":1,"hold":true}`,
		"record.json": `{"version":1,"owner":"U","size":3,"shape":{"domain":"d","layout":1,"process":{"repository":"etcd","version":"v3.7.4","options":["--a=b"],` +
			`"pod":{"metadata":{"labels":{"a":"b"}}}},"storage":{"volumeSize":"1Gi","accessModes":"ReadWriteOnce"}},"clusterID":"c1","dataVersion":"v3.7.4",` +
			`"adopting":true,"moving":true,"sizeAwake":3,"detach":{"ordinal":1,"bytes":2,"since":"2026-01-02T03:04:05Z","over":true}}`,
	}
	read, err := state.Read(&corev1.ConfigMap{Data: stored})
	if err != nil {
		t.Fatal(err)
	}
	for name, again := range demo.NewConfigMap(read).Data {
		if again != stored[name] {
			t.Errorf("%s has become\n%s\nfrom\n%s", name, again, stored[name])
		}
	}
	if got := digest(read.Applied.Process); got != "2d79ad9bd9a3513a" {
		t.Errorf("the revision of its pods has become %s", got)
	}
}
