// Package config holds the manifests that install the operator, for programs that install it themselves.
package config

import (
	"embed"
	"io/fs"
)

//go:embed crd/*.yaml rbac/*.yaml manager/*.yaml migration/*.yaml samples/*.yaml
var files embed.FS

// Files has the folders crd, rbac (with the namespace), manager, samples, and migration (with the roles for its user).
func Files() fs.FS { return files }
