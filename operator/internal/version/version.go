// Package version names this build.
package version

// Version is set at link time for a release. It is also the tag of the image.
var Version = "dev"

// Image returns the operator's image of this version.
func Image() string { return "ghcr.io/holdfast-etcd/holdfast:" + Version }
