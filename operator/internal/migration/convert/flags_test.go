package convert

import (
	"fmt"
	"strings"
	"testing"
)

func withVariable(name, value string) string {
	return coreOS(fmt.Sprintf("size: 3, version: 3.5.21, pod: {etcdEnv: [{name: %s, value: %q}]}", name, value))
}

func withOption(option string) string {
	return etcdIO(fmt.Sprintf("size: 3, version: v3.5.21, storageSpec: {volumeSizeRequest: 1Gi}, etcdOptions: [%q]", option))
}

func TestAFlagThatCannotWorkIsNamedAndLeftOut(t *testing.T) {
	for _, c := range []struct{ input, version, want string }{
		{withVariable("ETCD_ENABLE_V2", "true"), "3.7.4", "etcd 3.7 has no flag --enable-v2"},
		{withOption("--enable-v2"), "3.6.18", "etcd 3.6 has no flag --enable-v2"},
		{withOption("--max-learners=2"), "", "etcd 3.5 has no flag --max-learners"},
		{withOption("--experimental-initial-corrupt-check"), "3.7.4", "--feature-gates"},
		{withVariable("ETCD_BACKUP_DIR", "/backup"), "", "etcd 3.5 has no flag --backup-dir"},
		{withVariable("ETCD_BACKUP_DIR", "/backup"), "3.9.0", "no flag --backup-dir"},
		{withVariable("ETCD_VERSION", "3.5.21"), "", "no flag --version"},
		{withVariable("ETCD_max_txn_ops", "256"), "", "is no setting of etcd's"},
		{withVariable("ETCD_A.B", "1"), "", "is no setting of etcd's"},
		{withVariable("ETCD_UNSAFE_NO_FSYNC", "true"), "", "acknowledged writes"},
		{withOption("--strict-reconfig-check=false"), "", "quorum"},
		{withOption("--max-wals=0"), "", "fill the volume"},
		{withOption("--quota-backend-bytes=8"), "", "Holdfast sets the quota"},
		{withOption("--quota-backend-bytes=4294967296"), "", "half of the volume"},
	} {
		if got := transcript(c.input, Options{Version: c.version}); strings.HasPrefix(got, "error") || !strings.Contains(got, c.want) || strings.Contains(got, "  etcdOptions:") {
			t.Errorf("%sgave: %s\nwant: %s", c.input, got, c.want)
		}
		if got := transcript(c.input, Options{Version: c.version, Strict: true}); !strings.HasPrefix(got, "error") {
			t.Errorf("%spassed --strict", c.input)
		}
	}
}

func TestAFlagThatWorksIsCarriedOver(t *testing.T) {
	for _, c := range []struct{ input, version, want string }{
		{withVariable("ETCD_ENABLE_V2", "true"), "", "--enable-v2=true"},
		{withOption("--experimental-corrupt-check-time=1h"), "", "--experimental-corrupt-check-time=1h"},
		{withOption("--experimental-corrupt-check-time=1h"), "3.7.4", "--corrupt-check-time=1h"},
		{withOption("--quota-backend-bytes=536870912"), "", "--quota-backend-bytes=536870912"},
		{withOption("--max-wals=3"), "", "--max-wals=3"},
		{withOption("--of-a-later-release=1"), "3.9.0", "--of-a-later-release=1"},
	} {
		if got := transcript(c.input, Options{Version: c.version, Strict: true}); !strings.Contains(got, "  etcdOptions:\n  - "+c.want+"\n") {
			t.Errorf("%sgave: %s\nwant: %s", c.input, got, c.want)
		}
	}
}
