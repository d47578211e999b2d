package testprogram

// These name the program, its image and its path in the image, both on the simulator and on a real cluster.
const (
	Name  = "testprogram"
	Image = "ghcr.io/holdfast-etcd/testprogram:dev"
	Path  = "/usr/local/bin/testprogram"
)
