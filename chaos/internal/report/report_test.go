package report

import (
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/holdfast-etcd/holdfast/chaos/internal/summary"
)

// probe is added to the page, and leaves what the browser has laid out in the title.
const probe = `<script>
const all = s => [...document.querySelectorAll(s)];
const place = s => { const m = document.querySelector(s), a = m.getBoundingClientRect(), b = m.parentNode.getBoundingClientRect();
  return [Math.round((a.left - b.left) / b.width * 100), Math.round(a.width / b.width * 100)]; };
document.title = JSON.stringify({
  Counts: all('dd[id]').map(e => e.innerText), Lanes: all('[data-lane] > b').map(e => e.innerText), Failed: all('td.failed').map(e => e.innerText),
  Detail: document.querySelector('pre').innerText, Place: place('[data-lane=demo-0] .bad'), Foreign: all('img, i').length,
  Overflows: document.documentElement.scrollWidth > innerWidth,
});
</script>`

func TestThePageInABrowser(t *testing.T) {
	browser, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("chromium is not in PATH")
	}
	const markup = `"><img src="/fetched"><i>text</i>`
	s := summary.New(summary.Run{Seed: 7, Shards: 1})
	s.Trials, s.Passed, s.Failed, s.Inconclusive = 6, 3, 1, 2
	s.CountPair("resize", "kill", summary.Count{Trials: 4, Failed: 1})
	s.Note(summary.Undecided{Detail: markup})
	s.Failures = []summary.Failure{{Cause: markup, Detail: markup, Feature: markup, Steps: []summary.Step{{Text: markup, From: 9, To: 10}}, Timeline: []summary.Span{
		{Lane: "operator", Text: markup, Tone: markup, From: 1, To: 1}, {Lane: "demo-0", Tone: "bad", From: 2, To: 7}, {Lane: "client 0", Tone: "good", To: 10},
	}}}
	dir := t.TempDir()
	if err := Write(dir, s); err != nil {
		t.Fatal(err)
	}
	page, err := os.ReadFile(filepath.Join(dir, Page))
	if err != nil || regexp.MustCompile(`https?:|//`).Match(page) {
		t.Fatalf("the page cannot be read, or names another host: %v", err)
	}
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = w.Write(slices.Concat(page, []byte(probe)))
	}))
	defer server.Close()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + t.TempDir(), "--window-size=500,800", "--dump-dom", server.URL,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	dom, err := exec.CommandContext(t.Context(), browser, args...).Output()
	title := regexp.MustCompile(`<title>(.*)</title>`).FindSubmatch(dom)
	if err != nil || title == nil {
		t.Fatalf("%v: %s", err, dom)
	}
	want := `{"Counts":["6","3","1","2"],"Lanes":["steps","operator","demo-0","client 0"],"Failed":["1 of 4 failed"],"Detail":` + strconv.Quote(markup) +
		`,"Place":[20,50],"Foreign":0,"Overflows":false}`
	if got := html.UnescapeString(string(title[1])); got != want || requests.Load() != 1 {
		t.Errorf("after %d requests, the browser found\n%s, want\n%s", requests.Load(), got, want)
	}
}
