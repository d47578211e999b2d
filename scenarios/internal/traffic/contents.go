package traffic

import (
	"context"
	"fmt"
	"maps"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
)

// everyKey, as both ends of a range, selects all of etcd's keys.
var everyKey = []byte{0}

// Contents is all that etcd holds at one revision.
type Contents struct {
	Revision int64
	Keys     map[string]Entry
}

// Entry is what etcd holds for one key. GrantedTTL is that of its lease, in seconds.
type Entry struct {
	Value                                                   string
	CreateRevision, ModRevision, Version, Lease, GrantedTTL int64
}

// ReadContents reads every key at the present revision, and asks about each lease.
func ReadContents(ctx context.Context, etcd Member) (Contents, error) {
	all, err := etcd.Range(ctx, &pb.RangeRequest{Key: everyKey, RangeEnd: everyKey})
	if err != nil {
		return Contents{}, err
	}
	c, granted := Contents{all.Header.Revision, map[string]Entry{}}, map[int64]int64{0: 0}
	for _, kv := range all.Kvs {
		if _, known := granted[kv.Lease]; !known {
			lease, err := etcd.LeaseTimeToLive(ctx, &pb.LeaseTimeToLiveRequest{ID: kv.Lease})
			if err != nil {
				return Contents{}, err
			}
			granted[kv.Lease] = lease.GrantedTTL
		}
		c.Keys[string(kv.Key)] = Entry{string(kv.Value), kv.CreateRevision, kv.ModRevision, kv.Version, kv.Lease, granted[kv.Lease]}
	}
	return c, nil
}

// Compare returns an error that describes the first key in which found differs from c.
func (c Contents) Compare(found Contents) error {
	either := maps.Clone(c.Keys)
	maps.Copy(either, found.Keys)
	for _, key := range slices.Sorted(maps.Keys(either)) {
		if want, got := c.Keys[key], found.Keys[key]; want != got {
			return fmt.Errorf("%d keys in place of %d, and %q is %s in place of %s", len(found.Keys), len(c.Keys), key, got, want)
		}
	}
	return nil
}

func (e Entry) String() string {
	if e == (Entry{}) {
		return "missing"
	}
	return fmt.Sprintf("%.40q (created at %d, changed at %d, version %d, lease %x of %d s)", e.Value, e.CreateRevision, e.ModRevision, e.Version, e.Lease, e.GrantedTTL)
}
