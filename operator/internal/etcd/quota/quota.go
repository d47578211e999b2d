// Package quota divides a member's volume between the database, the copy that a defragmentation writes, and the WAL, so
// that etcd's quota is reached before the volume is full.
package quota

const (
	// usualLog is the least room that the WAL gets on a volume of 1Gi or more.
	usualLog = 512 << 20
	// segments is the room that the WAL needs beside the entries since the last snapshot. That is four WAL segments of
	// 64 MB: the first and the last, which are partly filled, the next, which etcd allocates ahead, and one that is
	// about to be removed.
	segments = 256 << 20
	// leastQuota keeps a quota from being zero, which etcd reads as its default.
	leastQuota = 1 << 20
	// etcdSnapshotCount is etcd's default --snapshot-count from 3.6 on.
	etcdSnapshotCount = 10_000
)

// EtcdDefault is the quota that etcd runs with when it is given none.
const EtcdDefault = 2 << 30

// LargestQuota is the largest quota that etcd's maintainers advise.
const LargestQuota = 8 << 30

// Shares are the bytes that the database and the WAL may take.
type Shares struct{ Quota, Log int64 }

// Divide splits a volume between the database's quota and the WAL. It leaves room for a second copy of the database,
// which etcd writes when it defragments or receives a snapshot. The setAside bytes of old data are taken from that room
// first, then from the WAL's share down to its minimum, and last from the quota.
func Divide(volume, setAside int64) Shares {
	quota := min((volume-min(volume/2, usualLog))/2, LargestQuota)
	left := max(volume-setAside, 0)
	log := min(volume-2*quota, max(left-quota, min(left/2, segments)))
	return Shares{Quota: min(quota, max(left-log, leastQuota)), Log: log}
}

// SnapshotCount returns etcd's --snapshot-count: how many entries of the largest size the WAL has room for. etcd
// releases WAL segments only at a snapshot, and takes one by the number of entries, whatever their size.
func (s Shares) SnapshotCount(largestRequest int64) int64 {
	return min(max(max(s.Log-segments, s.Log/8)/largestRequest, 1), etcdSnapshotCount)
}

// For returns the --quota-backend-bytes of a member whose volume has the given size and no set-aside data.
func For(volume int64) int64 { return Divide(volume, 0).Quota }

// Roomy says whether a database of the given size leaves a tenth of the quota free.
func Roomy(database, quota int64) bool { return database < quota-quota/10 }

// HasRoom says whether a database of the given size has room under the quota that a volume gets.
func HasRoom(database, volume int64) bool { return Roomy(database, For(volume)) }
