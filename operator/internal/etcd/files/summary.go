package files

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
)

var membersBucket = []byte("members")

// Summarize returns the database's revision, applied index and version, from only a few of its pages. Writes that are
// only in the WAL are not counted.
func (d Dir) Summarize() (s protocol.Summary, err error) {
	info, err := os.Stat(d.Database())
	if err != nil {
		return s, err
	}
	s.LastWrite = info.ModTime().UTC().Truncate(time.Second)
	err = judge("the database", func() error {
		db, err := d.open(true)
		if err != nil {
			return err
		}
		defer db.Close()
		return db.View(func(tx *bolt.Tx) error {
			revision, err := newestRevision(tx)
			if err != nil {
				return err
			}
			s.Revision, s.Index = int64(revision), leadingNumber(tx.Bucket(metaBucket).Get(appliedIndex))
			s.Version = laterVersion(decidedVersion(tx), storedVersion(tx))
			s.Scheme, err = peerScheme(tx)
			return err
		})
	})
	return s, err
}

// peerScheme returns "https" if every member has an https peer URL, "http" if not, and "" if there are no members.
func peerScheme(tx *bolt.Tx) (scheme string, err error) {
	err = tx.Bucket(membersBucket).ForEach(func(_, value []byte) error {
		var member struct {
			PeerURLs []string `json:"peerURLs"`
		}
		err := json.Unmarshal(value, &member)
		if !slices.ContainsFunc(member.PeerURLs, func(url string) bool { return strings.HasPrefix(url, "https:") }) {
			scheme = "http"
		} else if scheme == "" {
			scheme = "https"
		}
		return err
	})
	return scheme, err
}
