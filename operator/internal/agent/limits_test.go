package agent

import (
	"slices"
	"strings"
	"testing"
)

func TestEtcdIsLimitedToTheRoomOnItsVolume(t *testing.T) {
	const mi = 1 << 20
	for name, c := range map[string]struct {
		volume, quota, setAside int
		want                    []string
	}{
		"nothing set aside":  {1024 * mi, 256 * mi, 0, []string{"--quota-backend-bytes=268435456", "--snapshot-count=170"}},
		"most of it":         {16 * mi, 4 * mi, 12 * mi, []string{"--quota-backend-bytes=2097152", "--snapshot-count=1"}},
		"a quota of its own": {1024 * mi, 0, 0, []string{"--snapshot-count=170"}},
	} {
		p := assignment("N", "")
		p.VolumeBytes, p.QuotaBytes = int64(c.volume), int64(c.quota)
		got, _ := look(t, map[string]string{"identity.json": storedIdentity, logFile: "", "set-aside/earlier/db": strings.Repeat("x", c.setAside)}, p)
		limits := slices.DeleteFunc(got.flags, func(flag string) bool { return strings.HasPrefix(flag, "--initial-") })
		if !slices.Equal(limits, c.want) {
			t.Errorf("%s: got %v, want %v", name, limits, c.want)
		}
	}
}
