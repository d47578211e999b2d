// Package daemon is the part of the agent that stays beside etcd, as a second process in its container. It removes the
// spent segments of the log, and serves the probe port.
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

// period is the time between looks at the log. etcd's own is 30 seconds, in which a client can write gigabytes.
const period = 100 * time.Millisecond

// Daemon looks after one member.
type Daemon struct {
	Dir datadir.Dir
	// Plan is the path of the plan, which has the size of the volume.
	Plan string
	// Etcd is where etcd serves its metrics and its health.
	Etcd *url.URL
	// Purge is false if the log is left to etcd.
	Purge bool
	Log   io.Writer
}

func (k Daemon) files() etcdfiles.Dir { return etcdfiles.Dir(k.Dir.Data()) }

// Run works until the context ends.
func (k Daemon) Run(ctx context.Context, probes net.Listener) error {
	server := &http.Server{Handler: k.handler(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 90 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if k.Purge {
		go k.purge(ctx)
	}
	if err := server.Serve(probes); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (k Daemon) purge(ctx context.Context) {
	var before []etcdfiles.Segment
	var told string
	for looks := time.Tick(period); ; {
		select {
		case <-ctx.Done():
			return
		case <-looks:
		}
		spent, err := k.files().SpentSegments()
		// An etcd that stops unlocks its segments one by one, so a single look could mistake them.
		for i := 0; i < len(spent) && err == nil && slices.Contains(before, spent[i]); i++ {
			err = spent[i].Remove()
		}
		if before = spent; err != nil && err.Error() != told {
			told = err.Error()
			fmt.Fprintln(k.Log, "holdfast-agent: cannot purge the log:", told)
		}
	}
}
