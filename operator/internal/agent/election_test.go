package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/etcd/gauges"
)

// etcdThat stands for a running etcd, which has known so many leaders, and may have a quorum.
func etcdThat(leaders int, quorum bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == gauges.Path {
			fmt.Fprintf(w, "# TYPE etcd_server_leader_changes_seen_total counter\netcd_server_leader_changes_seen_total %d\n", leaders)
		} else if !quorum || r.URL.RequestURI() != protocol.QuorumPath {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}
}

func agentThatReports(report protocol.Report) http.Handler {
	r := &reporter{}
	r.current.Store(&report)
	return r
}

var (
	survivor, serving, justStarted = etcdThat(1, false), etcdThat(1, true), etcdThat(0, false)
	// opening stands for the daemon beside an etcd that does not listen yet.
	opening = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "etcd does not answer", http.StatusServiceUnavailable)
	})
	// handingOver stands for an agent that closes its connections as it becomes etcd.
	handingOver = http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
)

func voters(count int) protocol.Plan {
	p := assignment("N", "")
	for i := 1; i < count; i++ {
		p.Assignments[fmt.Sprint("demo-", i)] = protocol.Assignment{}
	}
	return p
}

// connect lets the agent reach the given probe ports, by ordinal. A nil one refuses connections.
func connect(t *testing.T, a *agent, ports ...http.Handler) {
	addresses := map[string]string{}
	for i, port := range ports {
		if port != nil {
			server := httptest.NewServer(port)
			t.Cleanup(server.Close)
			addresses[fmt.Sprintf("demo-%d.demo-members.ns.svc:2381", i)] = server.Listener.Addr().String()
		}
	}
	a.peers = peersOf("https://" + a.Member + ".demo-members.ns.svc:2380")
	a.peers.transport = &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		if addresses[address] == "" {
			return nil, syscall.ECONNREFUSED
		}
		return new(net.Dialer).DialContext(ctx, network, addresses[address])
	}}
}

func agentWithData(t *testing.T, p protocol.Plan) *agent {
	return agentOn(t, map[string]string{"identity.json": storedIdentity, logFile: ""}, p)
}

func TestAMemberLeavesAnElectionToAMajorityThatRuns(t *testing.T) {
	starting, waiting := agentThatReports(protocol.Report{State: protocol.Busy, Starting: true}), agentThatReports(awaitingElection)
	for name, c := range map[string]struct {
		others []http.Handler
		starts bool
	}{
		"the others serve":                            {[]http.Handler{serving, serving}, true},
		"only one has heard of the new leader":        {[]http.Handler{justStarted, serving}, true},
		"the others are down":                         {[]http.Handler{nil, nil}, true},
		"every member has restarted":                  {[]http.Handler{justStarted, starting}, true},
		"the survivor needs this member":              {[]http.Handler{survivor, nil}, true},
		"the other has given way":                     {[]http.Handler{survivor, waiting}, true},
		"the other is damaged":                        {[]http.Handler{survivor, agentThatReports(protocol.Report{State: protocol.Damaged})}, true},
		"both of two are needed":                      {[]http.Handler{survivor}, true},
		"two of five need a third":                    {[]http.Handler{survivor, survivor, nil, nil}, true},
		"the other is about to start":                 {[]http.Handler{survivor, starting}, false},
		"the other is becoming etcd":                  {[]http.Handler{survivor, handingOver}, false},
		"the other is opening its files":              {[]http.Handler{opening, survivor}, false},
		"the other has started":                       {[]http.Handler{survivor, justStarted}, false},
		"the others have lost this one, their leader": {[]http.Handler{survivor, survivor}, false},
		"three of five run":                           {[]http.Handler{survivor, nil, survivor, justStarted}, false},
	} {
		t.Run(name, func(t *testing.T) {
			a := agentWithData(t, voters(1+len(c.others)))
			connect(t, a, append([]http.Handler{nil}, c.others...)...)
			got := a.check(t.Context())
			assert.Equal(t, c.starts, got.start, "the report is %+v", got.report)
			if !c.starts {
				assert.Equal(t, awaitingElection.Detail, got.report.Detail)
				assert.False(t, a.reporter.current.Load().Starting)
			}
		})
	}
}

func TestLearnersHaveNoPartInAnElection(t *testing.T) {
	for _, learner := range []string{"demo-0", "demo-2"} {
		p := voters(3)
		p.Assignments[learner] = protocol.Assignment{Volume: "N", Learner: true}
		a := agentWithData(t, p)
		connect(t, a, nil, survivor, survivor)
		assert.True(t, a.check(t.Context()).start, "%s is a learner", learner)
	}
}

func TestAMemberStartsIfTheOthersCannotElectALeader(t *testing.T) {
	for flag, starts := range map[string]bool{"--name=demo-0": true, "--election-timeout=50000": false} {
		a := agentWithData(t, voters(3))
		a.Etcd = []string{"etcd", flag}
		connect(t, a, nil, survivor, survivor)
		require.False(t, a.check(t.Context()).start)
		a.awaitsElectionSince = a.awaitsElectionSince.Add(-10 * time.Second)
		assert.Equal(t, starts, a.check(t.Context()).start, "after ten seconds with %s", flag)
	}
}

func TestOfTwoMembersThatStartTogetherOneGoesFirst(t *testing.T) {
	for range 10 {
		p := voters(3)
		var agents [2]*agent
		for i := range agents {
			agents[i] = newAgent(Options{Member: fmt.Sprint("demo-", i), Listen: "127.0.0.1:0", Etcd: []string{"etcd", "--election-timeout=50000"}}, io.Discard)
			require.NoError(t, agents[i].reporter.busy("reading etcd's files"))
			t.Cleanup(agents[i].reporter.close)
		}
		for _, a := range agents {
			connect(t, a, agents[0].reporter, agents[1].reporter, survivor)
		}
		var started atomic.Int32
		var both sync.WaitGroup
		for _, a := range agents {
			both.Go(func() {
				for done := false; !done; done = started.Load() > 0 {
					may, err := a.mayJoinElection(t.Context(), p)
					if !assert.NoError(t, err) {
						return
					}
					if may {
						started.Add(1)
					}
				}
			})
		}
		both.Wait()
		require.EqualValues(t, 1, started.Load())
	}
}

func TestTheProbePortStaysOpenWhileTheDaemonTakesItOver(t *testing.T) {
	r := agentWithData(t, voters(3)).reporter
	require.NoError(t, r.starting())
	url := "http://" + r.listener.Addr().String() + protocol.ReportPath
	socket, err := r.handOver()
	require.NoError(t, err)
	defer socket.Close()
	listener, err := net.FileListener(socket)
	require.NoError(t, err)
	daemon := &httptest.Server{Listener: listener, Config: &http.Server{Handler: agentThatReports(protocol.Report{Detail: "the daemon"}), ReadHeaderTimeout: time.Minute}}
	daemon.Start()
	defer daemon.Close()
	require.Equal(t, daemon.URL+protocol.ReportPath, url)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	require.NoError(t, err)
	response, err := daemon.Client().Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	var report protocol.Report
	require.NoError(t, json.NewDecoder(response.Body).Decode(&report))
	assert.Equal(t, "the daemon", report.Detail)
}
