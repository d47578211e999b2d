package certs

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"time"
)

// largestBundle limits the size of a ca.crt to about twenty CAs, because a bundle is copied into each pod's annotations
// and into the stored state.
const largestBundle = 32 << 10

// Given is the data of a Secret that the user supplies, in cert-manager's layout: tls.crt, tls.key and ca.crt.
type Given map[string][]byte

// Pair returns the Secret's certificate and key.
func (g Given) Pair() Pair { return Pair{g["tls.crt"], g["tls.key"]} }

// Bundle returns the CAs in the Secret's ca.crt.
func (g Given) Bundle() Bundle { return NewBundle(g["ca.crt"]) }

// Check returns an error that says why etcd or its clients would refuse the certificate for these hosts and key usages,
// or nil.
func (g Given) Check(now time.Time, hosts []string, uses ...x509.ExtKeyUsage) error {
	for _, key := range []string{"tls.crt", "tls.key", "ca.crt"} {
		if len(g[key]) == 0 {
			return fmt.Errorf("it has no key %s", key)
		}
		// A byte order mark would make any reader of PEM, etcd included, skip the first block.
		if bytes.HasPrefix(g[key], []byte("\ufeff")) {
			return fmt.Errorf("its %s begins with a byte order mark", key)
		}
	}
	pair, err := tls.X509KeyPair(g["tls.crt"], g["tls.key"])
	if err != nil {
		return errors.New("its tls.crt and tls.key are not a certificate and its key, in PEM")
	}
	options := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(), CurrentTime: now}
	if bundle := g.Bundle(); len(bundle) > largestBundle {
		return fmt.Errorf("its ca.crt has more than %d KiB of certificates", largestBundle>>10)
	} else if !options.Roots.AppendCertsFromPEM([]byte(bundle)) {
		return errors.New("its ca.crt holds no certificate in PEM")
	}
	options.Intermediates.AppendCertsFromPEM(g["tls.crt"])
	// Expiry is checked here because the library's message includes the present time, and so would change the status at
	// every reconcile.
	if now.After(pair.Leaf.NotAfter) || now.Before(pair.Leaf.NotBefore) {
		return fmt.Errorf("its certificate is valid only from %s to %s", pair.Leaf.NotBefore.Format(time.RFC3339), pair.Leaf.NotAfter.Format(time.RFC3339))
	}
	for _, use := range uses {
		options.KeyUsages = []x509.ExtKeyUsage{use}
		_, err := pair.Leaf.Verify(options)
		switch invalid, _ := errors.AsType[x509.CertificateInvalidError](err); {
		case err == nil:
		case invalid.Reason == x509.IncompatibleUsage:
			return fmt.Errorf("its certificate lacks the usage %q", map[bool]string{true: "server auth", false: "client auth"}[use == x509.ExtKeyUsageServerAuth])
		case invalid.Reason == x509.Expired:
			return errors.New("an authority of its certificate has expired")
		default:
			return errors.New("its certificate was not issued by an authority in its ca.crt")
		}
	}
	for _, host := range hosts {
		if pair.Leaf.VerifyHostname(host) != nil {
			return fmt.Errorf("its certificate does not cover %s", host)
		}
	}
	return nil
}
