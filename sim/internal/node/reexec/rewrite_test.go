package reexec

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/node/containerenv"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/cri"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/network"
)

func TestRewrite(t *testing.T) {
	n, err := network.Start(network.Config{Domain: "cluster.local", Ranges: network.RangesOf(false)})
	if err != nil {
		t.Fatal(err)
	}
	defer n.Close()
	endpoint, err := n.Join(&corev1.Pod{})
	if err != nil {
		t.Fatal(err)
	}
	defer endpoint.Close()
	local, err := endpoint.ListenAddress(80)
	if err != nil {
		t.Fatal(err)
	}
	high, err := endpoint.ListenAddress(40000)
	if err != nil {
		t.Fatal(err)
	}
	s := &container{Config: cri.Config{Endpoint: endpoint}, child: containerenv.Config{Mounts: map[string]string{"/": "/root", "/data": "/volume", "/data/inner": "/other"}}}
	fill := strings.NewReplacer("LOCAL", local, "HIGH", high, "POD", endpoint.IP()).Replace
	for _, c := range []struct{ before, text, want string }{
		{"", "/data", "/volume"},
		{"", "/database", "/root/database"},
		{"", "/data/inner/", "/other/"},
		{"", "/data/../../etc", "/root/etc"},
		{"", "/data/a=b", "/volume/a=b"},
		{"", "--dir=/data/x", "--dir=/volume/x"},
		{"", "--log=/dev/stderr", "--log=/dev/stderr"},
		{"", "relative/path", "relative/path"},
		{"", ":80", "LOCAL"},
		{"", "--urls=http://0.0.0.0:80,https://[::]:80/x", "--urls=http://LOCAL,https://LOCAL/x"},
		{"", "ADDRESS=localhost:80", "ADDRESS=LOCAL"},
		{"", "--store=http://127.0.0.1:40000", "--store=http://127.0.0.1:40000"},
		{"", "--listen=127.0.0.1:40000", "--listen=HIGH"},
		{"", "--listen=POD:80", "--listen=LOCAL"},
		{"--bind", "POD:80", "LOCAL"},
		{"", "--advertise=POD:80", "--advertise=POD:80"},
		{"", "--peers=a=http://a:80,b=http://b:80", "--peers=a=http://a:80,b=http://b:80"},
		{"", "--at=12:30", "--at=12:30"},
	} {
		if got, err := s.rewrite(c.before, fill(c.text)); got != fill(c.want) || err != nil {
			t.Errorf("%s %s became %s, want %s: %v", c.before, c.text, got, fill(c.want), err)
		}
	}
}
