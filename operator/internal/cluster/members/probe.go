package members

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/certs"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	etcdclient "github.com/holdfast-etcd/holdfast/operator/internal/etcd/client"
	"github.com/holdfast-etcd/holdfast/operator/internal/etcd/gauges"
)

// hashTimeouts is the timeout for a keyspace hash, as a multiple of the probe timeout. To compute one, etcd reads its
// whole database.
const hashTimeouts = 20

// Probe asks a pod for its agent's report or, if etcd runs, for etcd's health, status and member list. Whatever does
// not respond in time is left out of the result.
func (c *Client) Probe(ctx context.Context, t Target) observed.Probe {
	p := c.probe(ctx, t)
	if p.Status != nil && p.Status.Corrupt {
		p.Status.Hash = c.hash(ctx, t)
	}
	return p
}

// hash returns a member's keyspace hash, or "" if etcd does not give it. No write commits under the CORRUPT alarm, so
// sound members are at one revision and have the same hash.
func (c *Client) hash(ctx context.Context, t Target) string {
	ctx, cancel := context.WithTimeout(ctx, hashTimeouts*c.timeout)
	defer cancel()
	etcd, err := c.connect(ctx, t)
	if err != nil {
		return ""
	}
	defer etcd.Close()
	answer, err := pb.NewMaintenanceClient(etcd.ActiveConnection()).HashKV(ctx, &pb.HashKVRequest{})
	if err != nil {
		return ""
	}
	return fmt.Sprint(answer.Hash, "/", answer.CompactRevision, "/", answer.Header.Revision)
}

func (c *Client) probe(ctx context.Context, t Target) observed.Probe {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	var p observed.Probe
	switch code, body := c.get(ctx, t.IP, protocol.ReportPath); code {
	case http.StatusOK:
		var report protocol.Report
		if json.Unmarshal(body, &report) == nil && report.Version == protocol.Version {
			p.Report = &report
		}
	case http.StatusNotFound:
		p.Running, p.Usage = true, c.usage(ctx, t.IP)
		code, _ := c.get(ctx, t.IP, protocol.QuorumPath)
		p.Healthy = code == http.StatusOK
	}
	if !p.Healthy {
		return p
	}
	switch err := t.try(func(t Target) error { return c.askEtcd(ctx, t, &p) }); {
	case etcdclient.Denied(err):
		p.Denied = rpctypes.ErrorDesc(err)
	case errors.Is(rpctypes.Error(err), rpctypes.ErrAuthOldRevision):
		// A user or a role was changed during the call, which says nothing of the member.
	case err != nil:
		p.WriteFailure, p.WriteRefused = describeFailure(err)
	}
	return p
}

func (c *Client) askEtcd(ctx context.Context, t Target, p *observed.Probe) error {
	if t.TLS != nil {
		var shown atomic.Value
		defer func() { p.Certificate, _ = shown.Load().(string) }()
		t.TLS = t.TLS.Clone()
		t.TLS.VerifyConnection = func(state tls.ConnectionState) error {
			shown.Store(certs.Fingerprint(state.PeerCertificates[0].Raw))
			return nil
		}
	}
	etcd, err := c.connect(ctx, t)
	if err != nil {
		return err
	}
	defer etcd.Close()
	status, err := pb.NewMaintenanceClient(etcd.ActiveConnection()).Status(ctx, &pb.StatusRequest{})
	if err != nil {
		return err
	}
	raised := func(alarm string) bool {
		return slices.ContainsFunc(status.Errors, func(e string) bool { return strings.Contains(e, alarm) })
	}
	p.Status = &observed.MemberStatus{
		ClusterID: status.Header.ClusterId, ID: status.Header.MemberId, Leader: status.Leader, Revision: status.Header.Revision,
		Version: status.Version, Bytes: status.DbSize, BytesInUse: status.DbSizeInUse, Quota: status.DbSizeQuota,
		NoSpace: raised("NOSPACE"), Corrupt: raised("CORRUPT"),
	}
	if p.Status.StorageVersion = status.StorageVersion; status.DowngradeInfo.GetEnabled() {
		p.Status.DowngradeTo = status.DowngradeInfo.TargetVersion
	}
	if p.Status.Quota == 0 {
		// Older versions of etcd report their quota only in their metrics.
		_, body := c.get(ctx, t.IP, gauges.Path)
		p.Status.Quota = gauges.Parse(body).Quota
	}
	if status.IsLearner {
		return nil
	}
	list, err := pb.NewClusterClient(etcd.ActiveConnection()).MemberList(ctx, &pb.MemberListRequest{Linearizable: true})
	if err != nil {
		return err
	}
	for _, m := range list.Members {
		p.Peers = append(p.Peers, observed.Peer{ID: m.ID, URL: strings.Join(m.PeerURLs, ","), Learner: m.IsLearner, Started: m.Name != ""})
	}
	if p.Status.NoSpace {
		recount(ctx, pb.NewKVClient(etcd.ActiveConnection()))
		return nil
	}
	return write(ctx, pb.NewKVClient(etcd.ActiveConnection()))
}

// recount makes the member commit its bbolt transaction, so that later probes get a true count of the bytes in use.
// etcd counts what a compaction has freed only after further commits, and under the NOSPACE alarm no write brings them.
func recount(ctx context.Context, kv pb.KVClient) {
	// Compacting to revision -1 always fails and removes nothing. With Physical set, etcd still commits its database
	// afterwards.
	_, _ = kv.Compact(ctx, &pb.CompactionRequest{Revision: -1, Physical: true})
}

func (c *Client) usage(ctx context.Context, ip string) *protocol.Usage {
	if usage := getJSON[protocol.Usage](ctx, c, ip, protocol.UsagePath); usage.Version != 0 {
		return &usage
	}
	return nil
}

// Offer asks a pod that serves a backup volume for its TLS key fingerprints and the snapshot that it serves. It returns
// the zero value if there is no response.
func (c *Client) Offer(ctx context.Context, ip string) protocol.Offer {
	return getJSON[protocol.Offer](ctx, c, ip, protocol.OfferPath)
}

// Progress asks the pod of a continuous backup how far it has come. It returns the zero value if there is no response.
func (c *Client) Progress(ctx context.Context, ip string) protocol.Progress {
	return getJSON[protocol.Progress](ctx, c, ip, protocol.ProgressPath)
}

// getJSON returns an agent's answer, or the zero value if there is none in this version of the protocol.
func getJSON[T protocol.Usage | protocol.Offer | protocol.Progress](ctx context.Context, c *Client, ip, path string) (answer T) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	var header struct{ Version int }
	var read T
	if _, body := c.get(ctx, ip, path); json.Unmarshal(body, &header) == nil && header.Version == protocol.Version && json.Unmarshal(body, &read) == nil {
		return read
	}
	return answer
}

// get makes an HTTP request to a pod's probe port. The status code is zero if there is no response.
func (c *Client) get(ctx context.Context, ip, path string) (code int, body []byte) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+render.Address(ip, render.ProbePort)+path, nil)
	if err != nil {
		return 0, nil
	}
	response, err := c.http.Do(request)
	if err != nil {
		return 0, nil
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(io.LimitReader(response.Body, protocol.LargestAnswer)); err != nil {
		return 0, nil
	}
	return response.StatusCode, body
}
