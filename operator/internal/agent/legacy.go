package agent

import (
	"errors"
	"io/fs"
	"os"
	"strconv"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/datadir"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	etcdfiles "github.com/holdfast-etcd/holdfast/operator/internal/etcd/files"
)

// adoptLegacyData takes over the data that an older operator's pod has left. Such a volume has no identity.json, so it
// is recognized by the cluster ID and member ID in its WAL. identity.json is written last, so that after a crash the
// whole adoption is simply repeated.
func (a *agent) adoptLegacyData(p protocol.Plan) error {
	if _, err := a.dir.Identity(); p.LegacyClusterID == "" || a.foreignLegacyData || !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	files := etcdfiles.Dir(a.Volume)
	bare, bareErr := files.HasLog()
	moved, movedErr := a.files.HasLog()
	if err := errors.Join(bareErr, movedErr); err != nil || bare == moved {
		return err
	}
	if moved {
		files = a.files
	}
	unlock, err := a.dir.Lock(files.Database())
	if err != nil {
		return err
	}
	defer unlock()
	cluster, member, err := files.Owner()
	if err != nil && !errors.Is(err, etcdfiles.ErrDamaged) {
		return err
	}
	assignment := p.Assignments[a.Member]
	if a.foreignLegacyData = strconv.FormatUint(cluster, 16) != p.LegacyClusterID || assignment.ID != "" && assignment.ID != strconv.FormatUint(member, 16); a.foreignLegacyData {
		return nil
	}
	if err := a.dir.MoveLegacyData(); err != nil {
		return err
	}
	id := datadir.NewIdentity(a.Cluster, a.Member)
	id.Token = p.Token
	return a.dir.WriteIdentity(id)
}

// legacyData returns a Foreign report and true if the volume holds an older operator's data that has not been adopted,
// so that no new cluster is ever bootstrapped beside it.
func (a *agent) legacyData() (protocol.Report, bool) {
	info, err := os.Lstat(a.dir.LegacyData())
	if err != nil {
		return protocol.Report{}, false
	}
	return protocol.Report{State: protocol.Foreign, Volume: protocol.Digest(info.ModTime().String()), Detail: "the data of another operator's etcd"}, true
}
