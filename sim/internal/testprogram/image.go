package testprogram

// Where the program is, in both worlds.
const (
	Name  = "testprogram"
	Image = "ghcr.io/holdfast-etcd/testprogram:dev"
	Path  = "/usr/local/bin/testprogram"
)
