package agent

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/transfer"
)

// reporter serves the agent's report on the probe port until etcd starts. It listens only once there is something to
// report.
type reporter struct {
	address, cluster, member string
	log                      io.Writer

	// key is the TLS key with which the agent would fetch a snapshot. It is generated with the first report.
	key      transfer.Key
	current  atomic.Pointer[protocol.Report]
	logged   protocol.Report
	listener net.Listener
	server   *http.Server
}

func (r *reporter) busy(with string) error {
	return r.publish(protocol.Report{State: protocol.Busy, Detail: with})
}

func (r *reporter) starting() error {
	return r.publish(protocol.Report{State: protocol.Busy, Detail: "asking the other members", Starting: true})
}

func (r *reporter) publish(report protocol.Report) error {
	if r.key.Fingerprint == "" {
		var err error
		if r.key, err = transfer.NewKey(); err != nil {
			return err
		}
	}
	report.Version, report.Cluster, report.Member, report.Key = protocol.Version, r.cluster, r.member, r.key.Fingerprint
	r.current.Store(&report)
	if !report.Starting && (r.logged.State != report.State || r.logged.Detail != report.Detail) {
		r.logged = report
		fmt.Fprintf(r.log, "holdfast-agent: etcd waits: state=%s volume=%q detail=%q\n", report.State, report.Volume, report.Detail)
	}
	if r.server != nil {
		return nil
	}
	listener, err := net.Listen("tcp", r.address)
	if err != nil {
		return fmt.Errorf("cannot report to the operator: %w", err)
	}
	server := &http.Server{Handler: r, ReadHeaderTimeout: 10 * time.Second}
	r.listener, r.server = listener, server
	go func() { _ = server.Serve(listener) }()
	return nil
}

// ServeHTTP serves the report, and fails every probe of the kubelet's. The startup probe therefore passes only once
// etcd itself listens, and until then no liveness probe runs, however long etcd takes to open its database.
func (r *reporter) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if request.URL.Path != protocol.ReportPath {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_ = json.NewEncoder(w).Encode(r.current.Load())
}

// handOver stops reporting, and returns the probe port's socket. The port accepts connections throughout, so that no other
// member takes this one to be down.
func (r *reporter) handOver() (*os.File, error) {
	if r.server != nil {
		defer r.close()
		return r.listener.(*net.TCPListener).File()
	}
	listener, err := net.Listen("tcp", r.address)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	return listener.(*net.TCPListener).File()
}

func (r *reporter) close() {
	if r.server != nil {
		_ = r.server.Close()
		_ = r.listener.Close()
		r.server = nil
	}
}
