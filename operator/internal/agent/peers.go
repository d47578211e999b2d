package agent

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/etcd/gauges"
)

// peerTimeout limits one request to another member, and so the delay that an unreachable member adds to a start.
const peerTimeout = time.Second

// peers asks the other members for their state, on their probe ports.
type peers struct {
	// domain is what follows a member's name in its host name.
	domain    string
	transport http.RoundTripper
}

// peer is another member in which etcd runs, or is about to.
type peer struct {
	name string
	// hadLeader is true if its etcd has known of a leader since it started.
	hadLeader bool
}

// peersOf finds the other members by the peer URL of this one, whose host name differs from theirs only in its first label.
func peersOf(peerURL string) peers {
	var p peers
	if u, err := url.Parse(peerURL); err == nil {
		_, p.domain, _ = strings.Cut(u.Hostname(), ".")
	}
	// etcd reaches its peers through the environment's proxy too.
	p.transport = &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, DisableCompression: true}
	return p
}

// running returns those of the named members whose probe port accepts a connection, except where the agent answers that
// it is not starting etcd.
func (p peers) running(ctx context.Context, names []string) []peer {
	found := make([]peer, len(names))
	var asking sync.WaitGroup
	for i, name := range names {
		asking.Go(func() {
			// An agent that has not started etcd answers every path with its report.
			connected, _, body := p.get(ctx, name, gauges.Path)
			var report protocol.Report
			if waits := json.Unmarshal(body, &report) == nil && !report.Starting; connected && !waits {
				found[i] = peer{name: name, hadLeader: gauges.Parse(body).LeaderChanges > 0}
			}
		})
	}
	asking.Wait()
	return slices.DeleteFunc(found, func(p peer) bool { return p.name == "" })
}

// haveQuorum reports whether any of the members serves a linearizable read.
func (p peers) haveQuorum(ctx context.Context, members []peer) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	codes := make(chan int, len(members))
	for _, member := range members {
		go func() {
			_, code, _ := p.get(ctx, member.name, protocol.QuorumPath)
			codes <- code
		}()
	}
	for range members {
		if <-codes == http.StatusOK {
			return true
		}
	}
	return false
}

// get makes a request to a member's probe port. The status code is zero if there is no response.
func (p peers) get(ctx context.Context, name, path string) (connected bool, code int, body []byte) {
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	var accepted atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { accepted.Store(true) }})
	address := net.JoinHostPort(name+"."+p.domain, strconv.Itoa(protocol.ProbePort))
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		return false, 0, nil
	}
	response, err := p.transport.RoundTrip(request)
	if err != nil {
		return accepted.Load(), 0, nil
	}
	defer response.Body.Close()
	// Metrics that break off are used as far as they go.
	body, _ = io.ReadAll(io.LimitReader(response.Body, protocol.LargestAnswer))
	return true, response.StatusCode, body
}
