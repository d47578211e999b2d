package transfer

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestEachEndTalksOnlyToTheKeyThatItWasTold(t *testing.T) {
	var server, client, stranger Key
	for _, key := range []*Key{&server, &client, &stranger} {
		var err error
		if *key, err = NewKey(); err != nil {
			t.Fatal(err)
		}
	}
	pod := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("[]")) }))
	pod.TLS = server.config(client.Fingerprint)
	pod.StartTLS()
	defer pod.Close()
	keyless := Key{certificate: tls.Certificate{}}
	for name, c := range map[string]struct {
		caller   Key
		expects  Key
		admitted bool
	}{
		"both as agreed":       {client, server, true},
		"another client":       {stranger, server, false},
		"a client with no key": {keyless, server, false},
		"another server":       {client, stranger, false},
	} {
		if _, err := c.caller.Dial(pod.Listener.Addr().String(), c.expects.Fingerprint).List(t.Context()); (err == nil) != c.admitted {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
