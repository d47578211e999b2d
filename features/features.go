// Package features holds the scenarios that ship with Holdfast.
package features

import (
	"embed"
	"io/fs"
)

//go:embed *.feature
var files embed.FS

// Files has the .feature files at its top level.
func Files() fs.FS { return files }
