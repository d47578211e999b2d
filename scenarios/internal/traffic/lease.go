package traffic

import (
	"fmt"
	"time"
)

// LeaseKind is the type of a call about a lease.
type LeaseKind string

// These are the kinds of call about a lease. Attach puts two keys with the lease in one transaction, and Read looks for them.
const (
	Grant  LeaseKind = "grant"
	Renew  LeaseKind = "renew"
	Attach LeaseKind = "attach"
	Read   LeaseKind = "read"
	Revoke LeaseKind = "revoke"
)

// LeaseCall is one call about a lease. The calls about one lease never overlap.
type LeaseCall struct {
	Kind         LeaseKind
	ID           int64
	TTL          time.Duration
	Pod          string
	Began, Ended time.Time
	// Answered is true if etcd responded. Found then says whether it had the lease, or for a Read its keys.
	Answered, Found bool
}

func (c LeaseCall) String() string {
	outcome := "unknown"
	if c.Answered {
		outcome = fmt.Sprint("found ", c.Found)
	}
	return fmt.Sprintf("%s to %s at %s: %s lease %x: %s", c.Began.Format("15:04:05.000000"), c.Ended.Format("05.000000"), c.Pod, c.Kind, c.ID, outcome)
}

// Lapse is a time in which no renewal of a lease was answered, and which was long enough for the lease to expire.
type Lapse struct {
	ID       int64
	From, To time.Time
}

// CheckLeases returns an error if a lease or its keys went before its time, or outlasted its revocation. It also returns
// the leases that expired because they could not be renewed. Only calls that ended before time end count.
func CheckLeases(calls []LeaseCall, end time.Time) (lapses []Lapse, err error) {
	type lease struct {
		renewed           time.Time
		revoking, revoked bool
	}
	leases := map[int64]lease{}
	for _, c := range calls {
		l := leases[c.ID]
		switch {
		case !c.Answered || !c.Ended.Before(end):
		case c.Found && l.revoked:
			return nil, fmt.Errorf("lease %x was revoked, and a later %s found it", c.ID, c.Kind)
		case c.Found && (c.Kind == Grant || c.Kind == Renew):
			l.renewed = c.Began
		case c.Found || l.revoking:
			l.revoked = l.revoked || c.Kind == Revoke
		case c.Ended.Before(l.renewed.Add(c.TTL)):
			return nil, fmt.Errorf("lease %x was to live for %v, and a %s missed it after %v", c.ID, c.TTL, c.Kind, c.Ended.Sub(l.renewed).Round(time.Millisecond))
		default:
			lapses = append(lapses, Lapse{c.ID, l.renewed, c.Ended})
		}
		l.revoking = l.revoking || c.Kind == Revoke
		leases[c.ID] = l
	}
	return lapses, nil
}
