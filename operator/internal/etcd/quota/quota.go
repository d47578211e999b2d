// Package quota divides a member's volume between the database, its copy and the log, so that etcd's quota is reached
// before the volume is full.
package quota

const (
	// usualLog is the least that the log gets of a volume of 1Gi or more.
	usualLog = 512 << 20
	// segments is what the log takes beside the entries since the last snapshot. Its files have 64 MB each: the rests of
	// the first and the last, the next, which etcd allocates ahead, and one that is about to be removed.
	segments = 256 << 20
	// leastQuota keeps a quota from being zero, which etcd reads as its default.
	leastQuota = 1 << 20
	// etcdSnapshotCount is etcd's default from 3.6 on.
	etcdSnapshotCount = 10_000
)

// LargestQuota is the most that etcd's makers advise.
const LargestQuota = 8 << 30

// Shares are the bytes that the database and the log may take.
type Shares struct{ Quota, Log int64 }

// Divide leaves room for a second database, which a defragmentation writes, and so does a member that is sent a
// snapshot. Set-aside data takes that room first, then the log's down to its segments, and the quota's last.
func Divide(volume, setAside int64) Shares {
	quota := min((volume-min(volume/2, usualLog))/2, LargestQuota)
	left := max(volume-setAside, 0)
	log := min(volume-2*quota, max(left-quota, min(left/2, segments)))
	return Shares{Quota: min(quota, max(left-log, leastQuota)), Log: log}
}

// SnapshotCount is how many entries of the largest size the log has room for. etcd lets go of its log only at a
// snapshot, and takes one by the number of entries, whatever their size.
func (s Shares) SnapshotCount(largestRequest int64) int64 {
	return min(max(max(s.Log-segments, s.Log/8)/largestRequest, 1), etcdSnapshotCount)
}
