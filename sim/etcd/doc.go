// Package etcd lets the simulator run real etcd.
//
//	func TestMain(m *testing.M) {
//		sim.Main(etcd.Program())
//		m.Run()
//	}
//
//	cluster := sim.StartTest(t, sim.Options{Images: []sim.Image{etcd.Image("gcr.io/etcd-development/etcd")}})
//
// The program takes etcd's own flags, ETCD_ variables and configuration file.
// It differs from the released binary in these ways:
//
//   - One build runs under every tag, with the flags and features of the version
//     that this module is built with. It reports the tag's version, and goes
//     through upgrades and downgrades as that.
//   - The election timeout is divided by the cluster's speed, and so is the time
//     that a shutdown may take. The heartbeat is a fifth of that timeout.
//   - The cost of hashing a password is divided by that speed too.
//   - Segments of the write-ahead log are 1 MiB, not 64 MB.
//   - It syncs only where a power cut would lose what is not synced: see
//     [sim.Cluster.StopNode]. Killing a member loses nothing either way, since
//     the host's page cache outlives it.
//   - A peer's source address is not checked against its certificate.
//   - Connections are refused until the member serves.
package etcd

import (
	"regexp"

	"github.com/holdfast-etcd/holdfast/sim"
)

const (
	programName = "etcd"
	programPath = "/usr/local/bin/etcd"
)

var releasedTag = regexp.MustCompile(`^v3\.[567]\.[1-4]?[0-9]$`)

// Program returns etcd as a program, to be given to [sim.Main].
func Program() sim.Program { return sim.Program{Name: programName, Main: run} }

// Image returns an image that has the etcd program at /usr/local/bin/etcd. The tags v3.5.N, v3.6.N and v3.7.N exist for
// N below 50, and any other fails to pull.
func Image(repository string) sim.Image {
	return sim.Image{
		Name:  repository,
		Tags:  releasedTag.MatchString,
		Cmd:   []string{programPath},
		Files: map[string]string{programPath: programName},
	}
}
