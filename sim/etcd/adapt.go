package etcd

import (
	"math"
	"net/url"
	"path"
	"strings"

	"go.etcd.io/etcd/api/v3/version"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/storage/wal"

	"github.com/holdfast-etcd/holdfast/sim/internal/node/containerenv"
)

const (
	walSegmentBytes = 1 << 20
	// electionTicks is the election timeout in heartbeats. It is the smallest value that etcd allows, since heartbeats
	// are most of what an idle etcd cluster spends CPU on.
	electionTicks = 5
	// leastBcryptCost is the lowest that etcd accepts.
	leastBcryptCost = 4
)

// accelerate scales etcd's timings by the simulator's speed, and makes the other changes that the package's
// documentation lists.
func accelerate(cfg *embed.Config, speed float64) {
	cfg.TickMs = max(1, uint(float64(cfg.ElectionMs)/speed/electionTicks))
	cfg.ElectionMs = electionTicks * cfg.TickMs
	// Each step of the cost doubles the time of a login, and clients that run at the simulator's speed log in that often.
	cfg.BcryptCost = uint(max(leastBcryptCost, int(cfg.BcryptCost)-int(math.Ceil(math.Log2(max(1, speed))))))
	cfg.PeerTLSInfo.SkipClientSANVerify = true // Every peer comes from the proxy's address.
	wal.SegmentSizeBytes = walSegmentBytes
}

// confine replaces the listen ports and file paths in etcd's defaults and configuration file with the host ports and
// host paths that stand for them. The container runtime has already done so for flags.
func confine(cfg *embed.Config, fromFile bool, container containerenv.Config) error {
	for flag, urls := range map[string][]url.URL{
		"listen-peer-urls":        cfg.ListenPeerUrls,
		"listen-client-urls":      cfg.ListenClientUrls,
		"listen-client-http-urls": cfg.ListenClientHttpUrls,
		"listen-metrics-urls":     cfg.ListenMetricsUrls,
	} {
		if cfg.FlagsExplicitlySet[flag] && !fromFile {
			continue
		}
		for i := range urls {
			address, err := container.ListenAddress(urls[i].Port())
			if err != nil {
				return err
			}
			urls[i].Host = address
		}
	}
	if !fromFile {
		return nil
	}
	paths := []*string{
		&cfg.Dir, &cfg.WalDir,
		&cfg.ClientTLSInfo.CertFile, &cfg.ClientTLSInfo.KeyFile, &cfg.ClientTLSInfo.TrustedCAFile,
		&cfg.ClientTLSInfo.ClientCertFile, &cfg.ClientTLSInfo.ClientKeyFile,
		&cfg.PeerTLSInfo.CertFile, &cfg.PeerTLSInfo.KeyFile, &cfg.PeerTLSInfo.TrustedCAFile,
		&cfg.PeerTLSInfo.ClientCertFile, &cfg.PeerTLSInfo.ClientKeyFile,
	}
	for _, p := range paths {
		if path.IsAbs(*p) {
			*p = container.Path(*p)
		}
	}
	return nil
}

// takeVersion makes etcd give itself out as the release that the image's tag names. It then agrees with its peers on that
// cluster version, marks its data so, and refuses what that release would refuse of other versions.
func takeVersion(image string) {
	if tag := image[strings.LastIndex(image, ":")+1:]; releasedTag.MatchString(tag) {
		version.Version = tag[1:]
	}
}
