// Package daemon is the part of the agent that stays beside etcd, as a second process in its container. It removes the
// segments of the write-ahead log that etcd no longer needs, and serves the probe port.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/datadir"
	etcdfiles "github.com/holdfast-etcd/holdfast/operator/internal/etcd/files"
)

// period is the time between checks of the write-ahead log. etcd itself purges every 30 seconds, in which time a client
// can write gigabytes.
const period = 100 * time.Millisecond

// Daemon purges the write-ahead log and serves the probe port for one running member.
type Daemon struct {
	Dir datadir.Dir
	// Plan is the path of the mounted plan file, from which the daemon reads the volume's size.
	Plan string
	// Etcd is where etcd serves its metrics and its health.
	Etcd *url.URL
	// Purge is true if the daemon deletes old WAL segments, and false if it leaves that to etcd.
	Purge bool
	Log   io.Writer
}

func (d Daemon) files() etcdfiles.Dir { return etcdfiles.Dir(d.Dir.Data()) }

// Run serves the probe port and purges old WAL segments until the context ends.
func (d Daemon) Run(ctx context.Context, probes net.Listener) error {
	server := &http.Server{Handler: d.handler(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 90 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if d.Purge {
		go d.purge(ctx)
	}
	if err := server.Serve(probes); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (d Daemon) purge(ctx context.Context) {
	var before []etcdfiles.Segment
	var told string
	for ticks := time.Tick(period); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		spent, err := d.files().SpentSegments()
		// A WAL segment is removed only if two checks in a row find that etcd no longer needs it. An etcd that is
		// stopping unlocks its segments one by one, which could mislead a single check.
		for i := 0; i < len(spent) && err == nil && slices.Contains(before, spent[i]); i++ {
			err = spent[i].Remove()
		}
		if before = spent; err != nil && err.Error() != told {
			told = err.Error()
			fmt.Fprintln(d.Log, "holdfast-agent: cannot purge the log:", told)
		}
	}
}
