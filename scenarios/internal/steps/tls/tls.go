// Package tls has the Gherkin steps that check a cluster's encryption and certificates, by connecting to its members.
package tls

import (
	"crypto/tls"
	"crypto/x509"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
)

// Subject registers the Gherkin steps of this package.
type Subject struct{}

// Steps implements [step.Subject].
func (Subject) Steps() []step.Step {
	return tlsSteps()
}

// state holds the certificates that the Gherkin step "the certificates are noted" has seen, for later comparison.
type state struct {
	client *tls.Config
	server *x509.Certificate
}

func stateOf(s *scene.Scene) *state { return scene.State[state](s) }
