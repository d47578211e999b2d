// Package e2e holds the tests that run on kind, behind the build tag e2e. Run them with make e2e.
package e2e
