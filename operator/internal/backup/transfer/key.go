// Package transfer carries a snapshot to or from a pod that has a backup volume mounted. Each end generates a TLS key
// that never leaves its memory, and accepts only the peer whose key fingerprint it was given. The fingerprints are not
// secret, so they can be passed in a pod's arguments and in a ConfigMap.
package transfer

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
)

// Key is the TLS key with which one end of a transfer proves who it is.
type Key struct {
	certificate tls.Certificate
	// Fingerprint is the SHA-256 of the public key.
	Fingerprint string
}

// NewKey generates a key and a self-signed certificate for it.
func NewKey() (Key, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return Key{}, err
	}
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, private)
	if err != nil {
		return Key{}, err
	}
	return Key{tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, fingerprint(public)}, nil
}

func fingerprint(public ed25519.PublicKey) string {
	sum := sha256.Sum256(public)
	return hex.EncodeToString(sum[:])
}

// config returns the TLS configuration for either the client or the server. It accepts only a peer whose public key has
// the fingerprint other. No certificate chain is verified, because the TLS handshake already proves that the peer holds
// the matching private key.
func (k Key) config(other string) *tls.Config {
	return &tls.Config{
		MinVersion:         tls.VersionTLS13,
		Certificates:       []tls.Certificate{k.certificate},
		ClientAuth:         tls.RequireAnyClientCert,
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if public, ok := state.PeerCertificates[0].PublicKey.(ed25519.PublicKey); !ok || fingerprint(public) != other {
				return errors.New("the other end does not have the key that was agreed")
			}
			return nil
		},
	}
}
