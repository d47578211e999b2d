package agent

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/etcd/quota"
)

// etcdLargestRequest is etcd's default for --max-request-bytes.
const etcdLargestRequest = 1536 << 10

// limitedFlags returns etcd's start flags, with --quota-backend-bytes and --snapshot-count lowered to fit the space
// that the data in set-aside/ leaves on the volume.
func (a *agent) limitedFlags(p protocol.Plan, authorization *protocol.Authorization) ([]string, error) {
	usage, err := a.dir.Usage(p.VolumeBytes)
	if err != nil {
		return nil, err
	}
	shares := quota.Divide(cmp.Or(p.VolumeBytes, usage.Used+usage.Free), usage.SetAside)
	p.QuotaBytes = min(p.QuotaBytes, shares.Quota)
	largest, err := strconv.ParseInt(a.etcdFlag("max-request-bytes"), 0, 64)
	if err != nil || largest <= 0 {
		largest = etcdLargestRequest
	}
	return append(startFlags(p, authorization), fmt.Sprint("--snapshot-count=", shares.SnapshotCount(largest))), nil
}

// etcdFlag returns the value that the pod's command gives to one of etcd's flags, or "". If it is given twice, the last
// counts.
func (a *agent) etcdFlag(name string) string {
	for _, arg := range slices.Backward(a.Etcd) {
		if value, ok := strings.CutPrefix(arg, "--"+name+"="); ok {
			return value
		}
	}
	return ""
}
