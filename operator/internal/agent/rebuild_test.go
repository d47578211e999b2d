package agent

import (
	"io"
	"testing"
)

func TestTheEtcdOfARestoreOrARecoveryStaysOffTheClientPort(t *testing.T) {
	for metrics, want := range map[string]string{
		"http://127.0.0.1:2382": "http://127.0.0.1:2382",
		"http://0.0.0.0:2381":   "http://127.0.0.1:2379", // A pod of the first release has no other port.
	} {
		a := newAgent(Options{Listen: ":2381", Etcd: []string{"etcd", "--listen-client-urls=https://0.0.0.0:2379", "--listen-metrics-urls=" + metrics}}, io.Discard)
		command, loopback, err := a.aloneCommand(a.files, nil)
		a.Etcd = command
		if clients := a.etcdFlag("listen-client-urls"); err != nil || loopback != want || clients != want || a.etcdFlag("listen-metrics-urls") != "" {
			t.Errorf("with metrics at %s: got %q and %q (%v), want only %s", metrics, command, loopback, err, want)
		}
	}
}
