package stepper

// Where the program is, in both worlds.
const (
	Name  = "stepper"
	Image = "ghcr.io/holdfast-etcd/stepper:dev"
	Path  = "/usr/local/bin/stepper"
)
