package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/datadir"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	etcdfiles "github.com/holdfast-etcd/holdfast/operator/internal/etcd/files"
)

// outcome is the result of checking the volume: either the flags with which to start etcd, with the volume locked, or a
// report of why etcd cannot start.
type outcome struct {
	start  bool
	flags  []string
	report protocol.Report
}

// verification is the result of reading all of etcd's files.
type verification struct {
	log protocol.Log
	err error
}

// check reads the operator's plan from the mounted ConfigMap, compares the volume with it, and carries out whatever the
// plan authorizes.
func (a *agent) check(ctx context.Context) outcome {
	content, err := os.ReadFile(a.Plan)
	if err != nil {
		return outcome{report: protocol.Report{State: protocol.Failing, Detail: err.Error()}}
	}
	p, err := protocol.ParsePlan(content)
	if err != nil {
		return outcome{report: protocol.Report{State: protocol.Failing, Detail: err.Error()}}
	}
	next, err := a.followPlan(ctx, p)
	if err != nil {
		next = outcome{report: failure(err)}
	}
	next.report.PlanRevision = p.Revision(a.Member)
	return next
}

// followPlan applies the operator's plan to the volume. It writes identity.json on a new volume, moves data aside if
// the plan says so, and calls start if the plan assigns the volume to this member. The volume stays locked only if etcd
// is to start.
func (a *agent) followPlan(ctx context.Context, p protocol.Plan) (next outcome, err error) {
	if err := a.adoptLegacyData(p); err != nil {
		return next, err
	}
	// The volume is inspected before it is locked, so that an agent waiting at another cluster's directory does not
	// lock that cluster out.
	found, _, err := a.inspect()
	if err != nil || found.State == protocol.Foreign && p.SetAside[a.Member] != found.Volume {
		return outcome{report: found}, err
	}
	unlock, err := a.dir.Lock(a.files.Database())
	if err != nil {
		return next, err
	}
	defer func() {
		if !next.start {
			unlock()
		}
	}()
	found, id, err := a.inspect()
	if err != nil {
		return next, err
	}
	if found.Volume != "" && p.SetAside[a.Member] == found.Volume {
		if err := a.dir.SetAside(found.Volume); err != nil {
			return next, err
		}
		found, a.verification = protocol.Report{State: protocol.Blank}, nil
	}
	if found.Volume == "" {
		id = datadir.NewIdentity(a.Cluster, a.Member)
		if err := a.dir.WriteIdentity(id); err != nil {
			return next, err
		}
		found.Volume = id.Nonce
	}
	assignment, listed := p.Assignments[a.Member]
	hasData := found.State == protocol.Data
	// The plan normally names a volume by the random ID (nonce) stored on it. A plan that the operator rebuilt while
	// etcd was running has no such IDs, so it accepts any volume that has data.
	assigned := listed && found.State != protocol.Foreign && (assignment.Volume == found.Volume || assignment.Volume == "" && hasData)
	// During a recovery, read the data even if the plan does not assign this volume to a member, since a failed
	// recovery leaves only one volume assigned.
	if !assigned && (!p.KeepStopped || !hasData) {
		if hasData {
			found.Summary = a.summarize()
		}
		return outcome{report: found}, nil
	}
	return a.start(ctx, p, found, id)
}

// start makes the volume ready for etcd, by a recovery or a restore if one is authorized, or else reports why etcd
// cannot run. It is called with the lock held, on a volume that is assigned to this member or is to be read for a
// recovery.
func (a *agent) start(ctx context.Context, p protocol.Plan, found protocol.Report, id datadir.Identity) (outcome, error) {
	authorization := p.Assignments[a.Member].Authorization
	recovering := authorization != nil && authorization.Kind == protocol.Recover
	hasData := found.State == protocol.Data
	restoring := authorization != nil && authorization.Kind == protocol.Restore && !hasData
	if hasData && (a.restarted || p.KeepStopped) {
		if v := a.verify(); v.err != nil {
			return reportDamage(found, v.err)
		} else if p.KeepStopped {
			found.Log, found.Summary = &v.log, a.summarize()
		}
	}
	switch {
	case p.KeepStopped:
		return outcome{report: found}, nil
	case hasData && id.Token == p.Token:
		if may, err := a.mayJoinElection(ctx, p); !may || err != nil {
			return outcome{report: awaitingElection}, err
		}
	case hasData && recovering:
		if err := a.rebuild(ctx, p); err != nil {
			return outcome{}, err
		}
	case hasData || authorization == nil || recovering || id.Token != "" && id.Token != p.Token:
		return outcome{report: found}, nil
	case restoring && authorization.Source == nil:
		found.State, found.Detail = protocol.Blank, ""
		return outcome{report: found}, nil
	case restoring:
		if err := a.restore(ctx, p, authorization); err != nil {
			return outcome{}, err
		}
	case a.hasDatabase():
		// A first start that was cut short before etcd had a WAL may have left a database that etcd cannot open.
		if v := a.verify(); v.err != nil {
			return reportDamage(found, v.err)
		}
	}
	if id.Token != p.Token {
		id.Token, id.RestoreID = p.Token, p.RestoreID
		if err := a.dir.WriteIdentity(id); err != nil {
			return outcome{}, err
		}
	}
	// Move the restored data into place only after the cluster token is in identity.json. Data that identity.json does
	// not account for would be reported as Foreign.
	if restoring {
		if err := a.dir.Commit(); err != nil {
			return outcome{}, err
		}
	}
	if err := a.files.DropPartialCopies(); err != nil {
		return outcome{}, err
	}
	flags, err := a.limitedFlags(p, authorization)
	return outcome{start: err == nil, flags: flags}, err
}

// reportDamage turns a failed verification into a report, if it has found damage. It returns any other error as it is.
func reportDamage(found protocol.Report, err error) (outcome, error) {
	if !errors.Is(err, etcdfiles.ErrDamaged) {
		return outcome{}, err
	}
	found.State, found.Detail = protocol.Damaged, err.Error()
	return outcome{report: found}, nil
}

// summarize returns the revision and version of etcd's database, or nil if it cannot be read. An unreadable database is
// checked for damage only when etcd is about to run on it.
func (a *agent) summarize() *protocol.Summary {
	summary, err := a.files.Summarize()
	if err != nil {
		return nil
	}
	return &summary
}

// verify reads all of etcd's files to find damage. It caches a conclusive result, because reading is slow.
func (a *agent) verify() verification {
	if a.verification != nil {
		return *a.verification
	}
	var v verification
	if v.err = a.reporter.busy("reading etcd's files"); v.err == nil {
		v.log, v.err = a.files.Verify()
	}
	if v.err == nil || errors.Is(v.err, etcdfiles.ErrDamaged) {
		a.verification = &v
	}
	return v
}

// inspect reports what the volume holds, and changes nothing. A new volume, which has no identity.json yet, is reported
// as Blank with no volume ID.
func (a *agent) inspect() (protocol.Report, datadir.Identity, error) {
	hasLog, err := a.files.HasLog()
	if err != nil {
		return protocol.Report{}, datadir.Identity{}, err
	}
	id, err := a.dir.Identity()
	found := protocol.Report{Volume: id.Nonce, Token: id.Token, RestoreID: id.RestoreID}
	bare, isBare := a.legacyData()
	var garbled *datadir.GarbledError
	switch {
	case errors.As(err, &garbled):
		found = protocol.Report{State: protocol.Foreign, Volume: protocol.Digest(string(garbled.Content)), Detail: "data whose identity.json is garbled"}
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return found, id, err
	case id.Token == "" && isBare:
		found = bare
	case id.Token == "" && (hasLog || a.hasDatabase()):
		info, err := os.Stat(a.dir.Data())
		if err != nil {
			return found, id, err
		}
		found = protocol.Report{State: protocol.Foreign, Volume: protocol.Digest(info.ModTime().String()), Detail: "etcd data that no identity.json accounts for"}
	case id.Nonce != "" && (id.Cluster != a.Cluster || id.Member != a.Member):
		found.State, found.Detail = protocol.Foreign, fmt.Sprintf("the data of member %s of cluster %s", id.Member, id.Cluster)
	case id.Token == "":
		found.State = protocol.Blank
	case !hasLog:
		found.State, found.Detail = protocol.Damaged, "the write-ahead log is gone"
	default:
		found.State = protocol.Data
	}
	return found, id, nil
}

func (a *agent) hasDatabase() bool {
	_, err := os.Stat(a.files.Database())
	return err == nil
}

// failure turns an operating system error into a report. Such an error says nothing about whether the data is sound.
func failure(err error) protocol.Report {
	report := protocol.Report{State: protocol.Failing, Detail: err.Error()}
	switch {
	case errors.Is(err, datadir.ErrLocked):
		report.State = protocol.Locked
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		report.State = protocol.Denied
		report.Detail = fmt.Sprintf("%v (user %d, group %d)", err, os.Getuid(), os.Getgid())
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		report.State = protocol.Full
	}
	return report
}
