package daemon

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/datadir"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
)

func (k Daemon) put(t *testing.T, name string, content []byte) {
	t.Helper()
	path := filepath.Join(string(k.Dir), name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600)); err != nil {
		t.Fatal(err)
	}
}

func (k Daemon) get(path string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	k.handler().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
	return answer
}

func TestOnlyADefragmentationExcusesAMemberThatCannotRead(t *testing.T) {
	etcd := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != metricsPath {
			w.WriteHeader(http.StatusTeapot)
		}
	}))
	defer etcd.Close()
	k := Daemon{Dir: datadir.Dir(t.TempDir()), Etcd: &url.URL{Scheme: "http", Host: etcd.Listener.Addr().String()}}
	const alive = "/health?serializable=true&exclude=NOSPACE"
	expect := func(when, path string, code int) {
		t.Helper()
		if got := k.get(path).Code; got != code {
			t.Errorf("%s, %s gives %d, want %d", when, path, got, code)
		}
	}
	expect("with no defragmentation", alive, http.StatusTeapot)
	k.put(t, "data/member/snap/db.tmp.1", nil)
	expect("during one", alive, http.StatusOK)
	expect("during one", "/health?exclude=NOSPACE", http.StatusTeapot)
	expect("during one", "/readyz", http.StatusTeapot)
	etcd.Close()
	expect("with etcd gone", alive, http.StatusServiceUnavailable)
}

func TestUsageIsMeasuredAgainstThePlansSize(t *testing.T) {
	k := Daemon{Dir: datadir.Dir(t.TempDir()), Plan: filepath.Join(t.TempDir(), protocol.PlanFile)}
	k.put(t, "data/member/snap/db", []byte("0123456789"))
	k.put(t, "set-aside/earlier/data/member/snap/db", []byte("01234"))
	var got protocol.Usage
	err := os.WriteFile(k.Plan, []byte(`{"version":1,"volumeBytes":100}`), 0o600)
	err = errors.Join(err, json.NewDecoder(k.get(protocol.UsagePath).Body).Decode(&got))
	if want := (protocol.Usage{Version: protocol.Version, Used: 15, SetAside: 5, Free: 85}); err != nil || got != want {
		t.Errorf("got %+v, %v, want %+v", got, err, want)
	}
}

func TestUsageNamesTheHistoryOnTheVolume(t *testing.T) {
	k := Daemon{Dir: datadir.Dir(t.TempDir())}
	id := datadir.NewIdentity("default/demo", "demo-0")
	id.Token, id.RestoreID = "history", "restore"
	var got protocol.Usage
	err := k.Dir.WriteIdentity(id)
	err = errors.Join(err, json.NewDecoder(k.get(protocol.UsagePath).Body).Decode(&got))
	if err != nil || got.Token != id.Token || got.RestoreID != id.RestoreID {
		t.Errorf("got %+v, %v", got, err)
	}
}
