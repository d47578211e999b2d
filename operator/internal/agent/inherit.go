package agent

import (
	"errors"
	"io/fs"
	"os"
	"strconv"

	"github.com/holdfast-etcd/holdfast/operator/internal/etcdfiles"
	"github.com/holdfast-etcd/holdfast/operator/internal/plan"
	"github.com/holdfast-etcd/holdfast/operator/internal/volume"
)

// inherit takes up the data that an older operator's pod has left. That volume has no nonce for a grant to name, so the
// IDs in its log stand in for one. The identity is stored last, and a crash before it leaves all to be done again.
func (a *agent) inherit(p plan.Plan) error {
	if _, err := a.dir.Identity(); p.Inherit == "" || a.disinherited || !errors.Is(err, fs.ErrNotExist) {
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
	seat := p.Seats[a.Member]
	if a.disinherited = strconv.FormatUint(cluster, 16) != p.Inherit || seat.ID != "" && seat.ID != strconv.FormatUint(member, 16); a.disinherited {
		return nil
	}
	if err := a.dir.TakeUp(); err != nil {
		return err
	}
	id := volume.NewIdentity(a.Cluster, a.Member)
	id.Token = p.Token
	return a.dir.Store(id)
}

// bareData reports an older operator's data that has not been taken up, so that nothing is ever founded beside it.
func (a *agent) bareData() (plan.Report, bool) {
	info, err := os.Lstat(a.dir.Bare())
	if err != nil {
		return plan.Report{}, false
	}
	return plan.Report{State: plan.Foreign, Volume: plan.Digest(info.ModTime().String()), Detail: "the data of another operator's etcd"}, true
}
