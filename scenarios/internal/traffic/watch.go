package traffic

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Watch is everything that one watcher has received, in order.
type Watch []Response

// ResponseKind says how a watcher came by a response.
type ResponseKind string

// These are the kinds of response.
const (
	// Listed is a list of all keys, from which the watcher starts over.
	Listed ResponseKind = "listed"
	// Watched is a response of the watch that has events.
	Watched ResponseKind = "watched"
	// Compared is a list of all keys that was made once the watcher had caught up. It changes nothing for the watcher.
	Compared ResponseKind = "compared"
)

// Response is one response of etcd to a watcher.
type Response struct {
	Kind      ResponseKind
	At        time.Time
	ClusterID string
	// Revision is that of a list, or of the last event.
	Revision int64
	// Events has, for a list, the last change of each key.
	Events []Event
}

// Event is one change of one key.
type Event struct {
	Key      string
	Revision int64
	Deleted  bool
}

func (r Response) String() string {
	text := fmt.Sprintf("%s cluster %s: %s up to revision %d", r.At.Format("15:04:05.000000"), r.ClusterID, r.Kind, r.Revision)
	if r.Kind != Watched {
		return fmt.Sprintf("%s: %d keys", text, len(r.Events))
	}
	return fmt.Sprintf("%s: %+v", text, r.Events)
}

// Until returns what the watcher had received before time end.
func (w Watch) Until(end time.Time) Watch {
	return slices.DeleteFunc(slices.Clone(w), func(r Response) bool { return !r.At.Before(end) })
}

// Check returns an error unless the events came in order, once each, with none left out and no transaction split, and
// led to the keys that etcd then had. A watcher sees every key, so each revision must have an event.
func (w Watch) Check() error {
	var last Response
	var keys map[string]int64
	for _, r := range w {
		var err error
		switch {
		case r.Kind == Listed:
			keys = revisionsOf(r)
		case r.ClusterID != last.ClusterID:
			err = fmt.Errorf("went from cluster %s to cluster %s without being made to list again", last.ClusterID, r.ClusterID)
		case r.Kind == Watched:
			err = apply(keys, last.Revision, r.Events)
		case r.Revision != last.Revision:
			err = fmt.Errorf("had seen revision %d, but etcd was at %d and did not make it list again", last.Revision, r.Revision)
		case !maps.Equal(keys, revisionsOf(r)):
			err = fmt.Errorf("has other keys than etcd at revision %d", r.Revision)
		}
		if err != nil {
			return err
		}
		last = r
	}
	return nil
}

// MissedList reports whether the watcher, having listed before time t, came to its end without listing again.
func (w Watch) MissedList(t time.Time) bool {
	var listed, compared time.Time
	for _, r := range w {
		switch r.Kind {
		case Listed:
			listed = r.At
		case Compared:
			compared = r.At
		case Watched:
		}
	}
	return listed.Before(t) && compared.After(t)
}

func revisionsOf(list Response) map[string]int64 {
	keys := map[string]int64{}
	for _, e := range list.Events {
		keys[e.Key] = e.Revision
	}
	return keys
}

// apply applies the events of one response to the keys as they were at revision seen.
func apply(keys map[string]int64, seen int64, events []Event) error {
	had := map[Event]bool{}
	for i, e := range events {
		switch {
		case had[e]:
			return fmt.Errorf("got the event for %s at revision %d twice", e.Key, e.Revision)
		case e.Revision != seen+1 && (e.Revision != seen || i == 0):
			return fmt.Errorf("got an event at revision %d after revision %d", e.Revision, seen)
		case e.Deleted:
			delete(keys, e.Key)
		default:
			keys[e.Key] = e.Revision
		}
		had[e], seen = true, e.Revision
	}
	for _, e := range events {
		if !strings.HasPrefix(e.Key, leasedPrefix) {
			continue
		}
		for _, key := range leasedKeys(e.Key[:strings.LastIndex(e.Key, "/")+1]) {
			if !had[Event{key, e.Revision, e.Deleted}] {
				return fmt.Errorf("got the transaction at revision %d without its event for %s", e.Revision, key)
			}
		}
	}
	return nil
}
