package certs

import (
	"bytes"
	"crypto/x509"
	"fmt"
	"strings"
	"testing"
	"time"
)

const validity = 90 * time.Hour

var born = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func request(age time.Duration) Request {
	return Request{NewKey: RandomKey, Cluster: "ns/demo", PeerNames: []string{"*.demo.ns"}, ServerNames: []string{"*.demo.ns"}, Now: born.Add(age), Validity: validity}
}

func issued(t *testing.T) (Authorities, Material) {
	t.Helper()
	a, err := NewAuthorities(request(0))
	if err != nil {
		t.Fatal(err)
	}
	m, _, err := a.Issue(request(0), Leaves{})
	if err != nil {
		t.Fatal(err)
	}
	return a, m
}

func TestRenewalComesAfterTwoThirdsOfALife(t *testing.T) {
	a, first := issued(t)
	for age, renewed := range map[time.Duration]bool{59 * time.Hour: false, 60 * time.Hour: true, 1000 * time.Hour: true} {
		m, next, err := a.Issue(request(age), first.Leaves)
		if err != nil || m.Equal(first.Leaves) == renewed || !next.After(born.Add(age)) || !next.Before(m.NotAfter()) || m.Trust != first.Trust {
			t.Errorf("at %s: want renewed %t; the next renewal is at %s: %v", age, renewed, next, err)
		}
	}
	if end := authorityLives * validity; a.Due(request(end*2/3-time.Hour)) || !a.Due(request(end*2/3+time.Hour)) || !(Authorities{}).Due(request(0)) {
		t.Error("the authorities are not due for exactly their last third")
	}
}

func TestAUsersSecretIsJudgedAsEtcdWould(t *testing.T) {
	_, m := issued(t)
	secret := func(p Pair, b Bundle) Given { return Given{"tls.crt": p.Cert, "tls.key": p.Key, "ca.crt": []byte(b)} }
	windows := func(pem []byte) []byte { return bytes.ReplaceAll(pem, []byte("\n"), []byte("\r\n")) }
	marked := func(pem []byte) []byte { return append([]byte("\ufeff"), pem...) }
	for _, c := range []struct {
		Given
		age        time.Duration
		host, want string
	}{
		{secret(m.Server, m.Servers), 0, "demo-0.demo.ns", "<nil>"},
		{Given{"tls.crt": windows(m.Server.Cert), "tls.key": windows(m.Server.Key), "ca.crt": windows([]byte("# ours\n" + m.Servers))}, 0, "demo-0.demo.ns", "<nil>"},
		{Given{"tls.crt": marked(m.Server.Cert), "tls.key": marked(m.Server.Key), "ca.crt": marked([]byte(m.Servers))}, 0, "demo-0.demo.ns", "byte order mark"},
		{secret(m.Server, m.Servers), 0, "demo-0.other.ns", "does not cover demo-0.other.ns"},
		{secret(m.Server, m.Servers), 91 * time.Hour, "", "valid only from"},
		{secret(m.Server, m.Peers), 0, "", "not issued by"},
		{secret(m.Server, ""), 0, "", "no key ca.crt"},
		{secret(m.Client, m.Servers), 0, "", `"server auth"`},
		{secret(Pair{m.Server.Cert, m.Client.Key}, m.Servers), 0, "", "not a certificate and its key"},
	} {
		if err := c.Check(born.Add(c.age), []string{c.host}, x509.ExtKeyUsageServerAuth); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}
