// Package config holds the manifests that install the operator, for programs that install it themselves.
package config

import (
	"embed"
	"io/fs"
)

//go:embed crd/*.yaml rbac/*.yaml manager/*.yaml migration/*.yaml samples/*.yaml
var files embed.FS

// Files returns the manifests, in the folders crd, rbac (which includes the namespace), manager, samples, and migration
// (the roles that a user needs to migrate a cluster).
func Files() fs.FS { return files }
