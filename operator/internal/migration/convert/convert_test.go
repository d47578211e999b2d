package convert

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

var update = flag.Bool("update", false, "write testdata/*.want anew")

func samples(t testing.TB) map[string][]byte {
	found := map[string][]byte{}
	for _, name := range []string{"etcd-io.yaml", "coreos.yaml", "third-party.yaml", "get.json"} {
		content, err := os.ReadFile(filepath.Join("testdata", name))
		if err != nil {
			t.Fatal(err)
		}
		found[name] = content
	}
	return found
}

// transcript is all that a user sees.
func transcript(content string, o Options) string {
	result, err := Files([]File{{Name: "in", Content: []byte(content)}}, o)
	if err != nil {
		return "error: " + err.Error()
	}
	var text strings.Builder
	for _, note := range result.Notes {
		fmt.Fprintln(&text, "#", note)
	}
	return text.String() + string(result.YAML)
}

func TestSamples(t *testing.T) {
	for name, content := range samples(t) {
		got, path := transcript(string(content), Options{}), filepath.Join("testdata", name+".want")
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if want, err := os.ReadFile(path); err != nil || got != string(want) {
			t.Errorf("%s gave this, which is not %s (%v):\n%s", name, path, err, got)
		}
	}
}

func TestTheFormOfAFileChangesNothing(t *testing.T) {
	for name, content := range samples(t) {
		text := string(content)
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		for form, variant := range map[string]string{
			"CRLF":            strings.ReplaceAll(text, "\n", "\r\n"),
			"BOM":             "\ufeff" + text,
			"UTF-16":          wide,
			"comments":        "# first\n" + strings.ReplaceAll(text, "\n", " # why\n"),
			"empty documents": "---\n---\n# nothing\n---\n" + text + "---\n\n---\n",
			"no last newline": strings.TrimSpace(text),
		} {
			if got := transcript(variant, Options{}); got != transcript(text, Options{}) {
				t.Errorf("%s with %s gave:\n%s", name, form, got)
			}
		}
	}
}

func etcdIO(spec string) string {
	return "{apiVersion: operator.etcd.io/v1alpha1, kind: EtcdCluster, metadata: {name: a}, spec: {" + spec + "}}\n"
}

func coreOS(spec string) string {
	return "{apiVersion: etcd.database.coreos.com/v1beta2, kind: EtcdCluster, metadata: {name: a}, spec: {" + spec + "}}\n"
}

const fine = "size: 3, version: v3.6.1, "

func TestWhatUsersAreTold(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for _, c := range []struct {
		input   string
		options Options
		want    string
	}{
		{coreOS("size: 3"), Options{}, "error: in: document 1 (a): spec.version: is missing, so the old operator ran 3.2.13. etcd 3.2.13 is older than 3.5"},
		{coreOS("version: 3.3.10"), Options{}, "convert with --version v3.5.32, and restore a snapshot"},
		{coreOS("version: 3.3.10"), Options{Version: "v3.7.4"}, "\n  version: v3.7.4\n"},
		{coreOS(fine), Options{Version: "3.4.0"}, "error: --version: etcd 3.4.0 is older"},
		{coreOS(fine), Options{Version: "3.5.18"}, "error: --version: etcd 3.5.18 is older than 3.5.19"},
		{coreOS("version: 3.5.9"), Options{}, "\n  version: v3.5.32\n"},
		{coreOS("version: 3.5.9"), Options{Strict: true}, "error: in: document 1 (a): spec.version: not carried over"},
		{coreOS("version: 3.5.19"), Options{Strict: true}, "\n  version: 3.5.19\n"},
		{etcdIO(fine + "storageSpec: {volumeSizeRequest: 100Mi}"), Options{}, "volumeSize: 512Mi"},
		{etcdIO(fine), Options{}, "--image-registry"},
		{coreOS("version: 3.5"), Options{}, `spec.version: "3.5" is no full etcd release number`},
		{etcdIO(fine) + "---\n" + etcdIO("size: three, version: v3.6.1"), Options{}, "error: in: document 2 (a): spec.size: must be a whole number"},
		{etcdIO("size: 11, version: v3.6.1"), Options{}, "spec.size: is 11, and must be from 0 to 9"},
		{etcdIO("size: 0, version: v3.6.1"), Options{}, "a cluster without storage cannot pause"},
		{etcdIO(fine + "storageSpec: {volumeSizeRequest: lots}"), Options{}, "error: in: document 1 (a): spec.storageSpec.volumeSizeRequest: quantities must match"},
		{etcdIO(fine + `storageSpec: {volumeSizeRequest: "1e999999999"}`), Options{}, "too large for a quantity"},
		{etcdIO(fine + "storageSpec: {volumeSizeRequest: 1Gi, accessModes: ReadOnlyMany}"), Options{}, "etcd must write"},
		{etcdIO(fine + "podTemplate: {spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {}}}}}"), Options{}, "would be refused"},
		{etcdIO(fine + "sise: 5"), Options{}, "# in: document 1 (a): spec.sise: not carried over: it is no known field"},
		{etcdIO(fine + "sise: 5"), Options{Strict: true}, "error: in: document 1 (a): spec.sise: not carried over"},
		{coreOS(fine + "pod: {tolerations: [{kee: a}]}"), Options{}, "spec.pod.tolerations[0].kee: not carried over"},
		{coreOS(fine + `"a\eb": 1`), Options{}, `spec.a\x1bb: not carried over`},
		{coreOS(fine + "backup: {storageType: S3, s3: {s3Bucket: b}}"), Options{}, "so this cluster has none"},
		{strings.Replace(etcdIO(fine), "name: a", "name: a.b", 1), Options{}, `metadata.name: "a.b" cannot name Services`},
		{strings.Replace(etcdIO(fine), "v1alpha1", "v2", 1), Options{}, "the version that can be converted is operator.etcd.io/v1alpha1"},
		{"kind: EtcdCluster\n", Options{}, "apiVersion: is empty"},
		{"{apiVersion: operator.etcd.io/v1alpha1, kind: EtcdClusterList, items: [{metadata: {name: a}, spec: {size: x}}]}", Options{}, "document 1, item 1 (a): spec.size"},
		{"kind: A\nkind: B\n", Options{}, `the key "kind" is given twice: is a --- missing?`},
		{"a: &a {b: 1}\nc: {<<: *a, b: 2}\n", Options{}, "c:\n  b: 2\n"},
		{"a:\n\tb: 1\n", Options{}, "line 2: found character that cannot start any token"},
		{"just words", Options{}, "must be a mapping"},
		{"\xff\x00", Options{}, "save it as UTF-8"},
		{"# nothing\n", Options{}, "the input holds no document"},
		{bomb, Options{}, "excessive aliasing"},
		{"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 1000) + "]", Options{}, "aliases expand the file"},
		{"a: " + strings.Repeat("[", 200) + strings.Repeat("]", 200), Options{}, "nested more than 100 levels"},
		{strings.Repeat("#", MaxBytes+1), Options{}, "larger than 8 MiB"},
	} {
		if got := transcript(c.input, c.options); !strings.Contains(got, c.want) {
			t.Errorf("%s\ngave: %.500s\nwant: %s", clip(c.input), got, c.want)
		}
	}
}

func TestStrictTakesWhatKubectlGetPrints(t *testing.T) {
	if got := transcript(string(samples(t)["get.json"]), Options{Strict: true}); strings.HasPrefix(got, "error") {
		t.Error(got)
	}
}

func TestTLSNeverBecomesPlainText(t *testing.T) {
	for _, input := range []string{
		etcdIO(fine + `etcdOptions: ["--listen-client-urls=https://0.0.0.0:2379"]`),
		etcdIO(fine + `tls: {}, etcdOptions: [--peer-auto-tls, --listen-peer-urls, "https://0.0.0.0:2380"]`),
		coreOS(fine + "tls: {static: {member: {peerSecret: p, serverSecret: s}, operatorSecret: c}}"),
		coreOS(fine + "TLS: {static: {member: {peerSecret: p}}}"),
		coreOS(fine + "TLS: {static: {serverSecretName: s}}"),
	} {
		if got := transcript(input, Options{}); !strings.Contains(got, "\n  tls:") || strings.Contains(got, "enabled: false") {
			t.Errorf("%sgave: %s", input, got)
		}
	}
}

func TestPlainTextStaysPlainText(t *testing.T) {
	// The value is true where the manifest asks for a TLS that its members never spoke, which --strict must not pass.
	for input, asks := range map[string]bool{
		etcdIO(fine):                                   false,
		coreOS(fine):                                   false,
		coreOS(fine + "TLS: {}"):                       false,
		coreOS(fine + "TLS: {static: {}}"):             false,
		etcdIO(fine + "tls: {}"):                       true,
		etcdIO(fine + "tls: {provider: cert-manager}"): true,
		etcdIO(fine + "etcdOptions: [--auto-tls]"):     true,
		etcdIO(fine + "etcdOptions: [--peer-cert-file, /etc/peer.crt]"):      true,
		coreOS(fine + `pod: {etcdEnv: [{name: ETCD_AUTO_TLS, value: "1"}]}`): true,
	} {
		if got := transcript(input, Options{}); !strings.Contains(got, "\n  tls:\n    enabled: false\n") {
			t.Errorf("%sgave: %s", input, got)
		}
		if got := transcript(input, Options{Strict: true}); strings.HasPrefix(got, "error") != asks {
			t.Errorf("%sgave with --strict: %s", input, got)
		}
	}
}

func TestAntiAffinityCountsOnlyWithoutAffinity(t *testing.T) {
	for pod, apart := range map[string]bool{"antiAffinity: true": true, "antiAffinity: true, affinity: {}": false, "antiAffinity: true, affinity: {nodeAffinity: {}}": false} {
		if got := transcript(coreOS(fine+"pod: {"+pod+"}"), Options{}); strings.HasPrefix(got, "error") || strings.Contains(got, "podAntiAffinity:") != apart {
			t.Errorf("%s gave: %s", pod, got)
		}
	}
}

func TestALongListIsRefusedInLittleMemory(t *testing.T) {
	const size = 2 << 20
	for form, input := range map[string]string{
		"flow":  "a: [" + strings.Repeat("1,", size/2) + "]",
		"block": "a:\n" + strings.Repeat("- 1\n", size/4),
		"JSON":  `{"a": [` + strings.Repeat("1,", size/2) + "1]}",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := transcript(input, Options{})
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; !strings.Contains(got, "split it") || used > 20*size {
			t.Errorf("%s took %d MiB, and gave: %s", form, used>>20, clip(got))
		}
	}
}

func TestManyShortListsAreTaken(t *testing.T) {
	const documents = 30
	result, err := Files([]File{{Name: "in", Content: []byte(strings.Repeat("---\na: ["+strings.Repeat("1,", 8000)+"]\n", documents))}}, Options{})
	if got := bytes.Count(result.YAML, []byte("a:\n")); err != nil || got != documents {
		t.Errorf("got %d documents: %v", got, err)
	}
}

func TestAResultThatIndentationSwellsIsRefused(t *testing.T) {
	deep := "---\n" + strings.Repeat("{a: ", 95) + "[" + strings.Repeat("1,", 20_000) + "]" + strings.Repeat("}", 95) + "\n"
	if got := transcript(strings.Repeat(deep, 10), Options{}); !strings.Contains(got, "the result is larger than 32 MiB") {
		t.Errorf("got %d MiB: %s", len(got)>>20, clip(got))
	}
}

// FuzzFiles holds that nothing panics, and that a result is settled: converting it again changes nothing.
func FuzzFiles(f *testing.F) {
	for _, content := range samples(f) {
		f.Add(content)
	}
	f.Add([]byte("a: &a {b: [1, 2.5, yes, ~]}\nc: {<<: *a}\n"))
	f.Fuzz(func(t *testing.T, content []byte) {
		first, err := Files([]File{{Name: "in", Content: content}}, Options{})
		if err != nil {
			if !strings.HasPrefix(err.Error(), "in: ") && !strings.Contains(err.Error(), "no document") {
				t.Fatalf("the error names no file: %v", err)
			}
			return
		}
		second, err := Files([]File{{Name: "out", Content: first.YAML}}, Options{Strict: true})
		if err != nil || second.Clusters > 0 || !bytes.Equal(first.YAML, second.YAML) {
			t.Fatalf("the result\n%s\nbecame\n%s\nwith the error %v", first.YAML, second.YAML, err)
		}
	})
}
