// Package config holds the manifests that install the operator, for programs that install it themselves.
package config

import (
	"embed"
	"io/fs"
)

//go:embed crd/*.yaml rbac/*.yaml manager/*.yaml samples/*.yaml
var files embed.FS

// Files has the folders crd, rbac (with the namespace), manager and samples.
func Files() fs.FS { return files }
