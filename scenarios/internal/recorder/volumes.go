package recorder

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/traffic"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

var (
	// liveFile matches the path of a member's database or of a WAL segment. The first group is the member's directory.
	liveFile  = regexp.MustCompile(`^((?:[^/]+/)*[^/]+-\d+)/data/member/(?:snap/db|wal/[^/]+\.wal)$`)
	asideFile = regexp.MustCompile(`^(.+/set-aside/[^/]+)/(?:data/)?member/snap/db$`)
)

// mostListings limits the attempts to list a volume whose databases keep being moved.
const mostListings = 10

// List records which databases and snapshots a volume holds. tampered names the files and directories that the scenario
// itself has just changed on it.
func (r *Recorder) List(ctx context.Context, volume string, uid types.UID, disk world.Disk, tampered ...string) error {
	l := Listing{Volume: volume, UID: uid, At: time.Now(), Members: map[string]string{}, Tampered: tampered}
	// A member's data may be moved to set-aside/ while the volume is listed. So list it until two listings agree, and
	// read each member's nonce (the random ID of its data) between them.
	var databases []string
	nonces := map[string]string{}
	for attempt := 0; ; attempt++ {
		names, err := disk.List(ctx)
		if err != nil {
			return err
		}
		found := slices.Sorted(slices.Values(slices.DeleteFunc(names, func(name string) bool { return path.Base(name) != "db" && path.Ext(name) != ".db" })))
		if attempt > 0 && slices.Equal(found, databases) {
			break
		}
		if databases = found; attempt == mostListings {
			return fmt.Errorf("volume %s kept changing while it was listed", volume)
		}
		for _, name := range databases {
			if match := liveFile.FindStringSubmatch(name); match != nil {
				nonces[match[1]] = nonceOf(ctx, disk, match[1])
			}
		}
	}
	for _, name := range databases {
		if match := asideFile.FindStringSubmatch(name); match != nil {
			l.SetAside = append(l.SetAside, match[1])
		} else if match := liveFile.FindStringSubmatch(name); match != nil {
			l.Members[match[1]] = nonces[match[1]]
		} else {
			l.Snapshots = append(l.Snapshots, name)
		}
	}
	l.Ended = time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.listings = append(r.listings, l)
	return nil
}

// nonceOf returns the nonce, the random ID of a member's data, from identity.json in dir. It returns "" if that file is
// missing or unreadable.
func nonceOf(ctx context.Context, disk world.Disk, dir string) string {
	var identity struct{ Nonce string }
	if content, err := disk.Read(ctx, dir+"/identity.json"); err != nil || json.Unmarshal(content, &identity) != nil {
		return ""
	}
	return identity.Nonce
}

// KeysOn returns, by pod name, the scenario's keys in the WAL and the database of each member of the cluster that has
// its directory on disk.
func KeysOn(ctx context.Context, disk world.Disk, cluster string) (map[string]traffic.Keys, error) {
	names, err := disk.List(ctx)
	keys := map[string]traffic.Keys{}
	for _, name := range names {
		match := liveFile.FindStringSubmatch(name)
		if match == nil {
			continue
		}
		if pod := path.Base(match[1]); pod[:strings.LastIndex(pod, "-")] == cluster {
			content, readErr := disk.Read(ctx, name)
			keys[pod], err = keys[pod].With(traffic.KeysIn(content)), errors.Join(err, readErr)
		}
	}
	return keys, err
}
