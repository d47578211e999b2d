package agent

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
)

// storedIdentity is format version 1, which every later release must read.
const storedIdentity = `{"version":1,"cluster":"ns/demo","member":"demo-0","nonce":"N","token":"T"}`

const logFile = "data/member/wal/0000000000000000-0000000000000000.wal"

func look(t *testing.T, files map[string]string, p protocol.Plan) (outcome, string) {
	t.Helper()
	a := agentOn(t, files, p)
	return a.check(t.Context()), a.Volume
}

// agentOn returns the agent of demo-0, on a volume that has the given files.
func agentOn(t *testing.T, files map[string]string, p protocol.Plan) *agent {
	t.Helper()
	dir, scratch := t.TempDir(), t.TempDir()
	p.Version = protocol.Version
	content, err := json.Marshal(p)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(scratch, "plan"), content, 0o600))
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	a := newAgent(Options{Cluster: "ns/demo", Member: "demo-0", Volume: dir, Plan: filepath.Join(scratch, "plan"), Scratch: scratch, Listen: "127.0.0.1:0"}, io.Discard)
	t.Cleanup(a.reporter.close)
	return a
}

func assignment(nonce string, authorization protocol.AuthorizationKind) protocol.Plan {
	s := protocol.Assignment{Volume: nonce}
	if authorization != "" {
		s.Authorization = &protocol.Authorization{Kind: authorization}
	}
	return protocol.Plan{Token: "T", Assignments: map[string]protocol.Assignment{"demo-0": s}}
}

func TestEtcdStartsOnlyWhereVolumeAndPlanAgree(t *testing.T) {
	blank := map[string]string{"identity.json": strings.Replace(storedIdentity, `,"token":"T"`, "", 1)}
	data := map[string]string{"identity.json": storedIdentity, logFile: ""}
	with := func(old, replacement string) map[string]string {
		return map[string]string{"identity.json": strings.Replace(storedIdentity, old, replacement, 1), logFile: ""}
	}
	database := func(content string) map[string]string {
		return map[string]string{"identity.json": storedIdentity, "data/member/snap/db": content}
	}
	for name, c := range map[string]struct {
		files map[string]string
		plan  protocol.Plan
		// want is a state, or the value of --initial-cluster-state.
		want string
	}{
		"its own data":                           {data, assignment("N", ""), "existing"},
		"a founder":                              {blank, assignment("N", protocol.Found), "new"},
		"a learner":                              {blank, assignment("N", protocol.Join), "existing"},
		"a first start that left an empty file":  {database(""), assignment("N", protocol.Join), "existing"},
		"a learner's torn database":              {database("torn"), assignment("N", protocol.Join), "Damaged"},
		"a founder's torn database":              {database("torn"), assignment("N", protocol.Found), "Damaged"},
		"a wiped volume with a grant":            {nil, assignment("N", protocol.Found), "Blank"},
		"lost+found alone":                       {map[string]string{"lost+found/x": ""}, protocol.Plan{}, "Blank"},
		"a blank volume with no grant":           {blank, assignment("N", ""), "Blank"},
		"data in a seat with no nonce":           {data, assignment("", ""), "existing"},
		"old data in a seat with no nonce":       {with(`"T"`, `"old"`), assignment("", ""), "Data"},
		"data with no seat, read for a recovery": {data, protocol.Plan{KeepStopped: true}, "Damaged"},
		"data with no seat":                      {data, protocol.Plan{Token: "T"}, "Data"},
		"data of an earlier history":             {with(`"T"`, `"old"`), assignment("N", ""), "Data"},
		"a log that has gone":                    {map[string]string{"identity.json": storedIdentity}, assignment("N", ""), "Damaged"},
		"another cluster's":                      {with("ns/demo", "other/demo"), assignment("N", ""), "Foreign"},
		"another member's":                       {with("demo-0", "demo-1"), assignment("N", ""), "Foreign"},
		"data with no identity":                  {map[string]string{logFile: ""}, assignment("N", protocol.Found), "Foreign"},
		"a garbled identity":                     {with("{", "?"), assignment("N", ""), "Foreign"},
		"a later format":                         {with(":1,", ":2,"), assignment("N", ""), "Failing"},
	} {
		t.Run(name, func(t *testing.T) {
			got, dir := look(t, c.files, c.plan)
			if started := slices.Contains(got.flags, "--initial-cluster-state="+c.want); started != got.start || !started && string(got.report.State) != c.want {
				t.Errorf("got %+v, want %s", got, c.want)
			}
			for name := range c.files {
				_, err := os.Stat(filepath.Join(dir, name))
				require.NoError(t, err)
			}
		})
	}
}

func TestSettingAsideKeepsTheDataAndGivesANewNonce(t *testing.T) {
	got, dir := look(t, map[string]string{"identity.json": storedIdentity, logFile: ""}, protocol.Plan{Token: "T", SetAside: map[string]string{"demo-0": "N"}})
	kept, err := filepath.Glob(filepath.Join(dir, "set-aside", "*", logFile))
	require.NoError(t, err)
	if got.report.State != protocol.Blank || got.report.Volume == "N" || len(kept) != 1 {
		t.Errorf("got %+v, and %v is set aside", got, kept)
	}
}
