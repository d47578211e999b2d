package pagecache_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-etcd/holdfast/sim/internal/node/pagecache"
)

// The test binary is also the command "$DO CALL FILE TEXT", for the system calls that no shell command makes.
func TestMain(m *testing.M) {
	if os.Getenv("DO") == "" {
		os.Exit(m.Run())
	}
	if err := do(os.Args[1], os.Args[2], []byte(os.Args[3])); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func do(call, name string, text []byte) error {
	file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	switch fd := int(file.Fd()); call {
	case "pwrite":
		_, err = unix.Pwrite(fd, text, 0)
	case "pwritev2":
		_, err = unix.Pwritev2(fd, [][]byte{text}, 0, unix.RWF_DSYNC)
	case "fallocate":
		err = unix.Fallocate(fd, 0, 0, int64(len(text)))
	case "repeat":
		times, _ := strconv.Atoi(string(text))
		for i := range times {
			_, writeErr := file.Write([]byte{byte(i)})
			err = errors.Join(err, writeErr, file.Sync())
		}
	case "msync":
		mapped, err := unix.Mmap(fd, 0, len(text), unix.PROT_WRITE, unix.MAP_SHARED)
		copy(mapped, text)
		return errors.Join(err, unix.Msync(mapped, unix.MS_SYNC))
	}
	return errors.Join(err, file.Close())
}

// volume is a folder that held the file old, with the text "1", when pod a mounted it on node-1.
type volume struct {
	testing.TB
	*pagecache.Cache
	dir string
}

func newVolume(t testing.TB) *volume {
	v := &volume{TB: t, dir: t.TempDir()}
	var err error
	v.Cache, err = pagecache.Start(t.TempDir())
	v.must(err)
	t.Cleanup(v.Close)
	v.must(os.WriteFile(filepath.Join(v.dir, "old"), []byte("1"), 0o600))
	v.mount("a", "node-1")
	return v
}

func (v *volume) must(err error) {
	if v.Helper(); err != nil {
		v.Fatal(err)
	}
}

func (v *volume) mount(pod types.UID, node string) {
	v.Mount(pagecache.Container{Pod: pod, Node: node, Volumes: []string{v.dir}})
}

func (v *volume) try(script string) (err error) {
	self, _ := os.Executable()
	var output bytes.Buffer
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = v.dir, append(os.Environ(), "DO="+self, "LC_ALL=C"), &output, &output
	if v.Launch(func() { err = cmd.Start() }); err == nil && cmd.Wait() != nil {
		return errors.New(output.String())
	}
	return err
}

func (v *volume) run(script string) { v.Helper(); v.must(v.try(script)) }

// expect cuts a node's power, and compares what is left with a list such as "dir/ dir/file=text link->target".
func (v *volume) expect(node, want string) {
	v.Helper()
	v.must(v.Cut(node))
	var found []string
	v.must(fs.WalkDir(os.DirFS(v.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if target, notLink := os.Readlink(filepath.Join(v.dir, name)); notLink == nil {
			found = append(found, name+"->"+target)
		} else if entry.Type() == fs.ModeNamedPipe {
			found = append(found, name+"|")
		} else if content, notFile := os.ReadFile(filepath.Join(v.dir, name)); notFile == nil {
			found = append(found, name+"="+string(content))
		} else if name != "." && entry.IsDir() {
			found = append(found, name+"/")
		}
		return err
	}))
	if got := strings.Join(found, " "); got != want {
		v.Errorf("the power cut left %q, want %q", got, want)
	}
}

func TestAPowerCutLeavesWhatWasSynced(t *testing.T) {
	for name, c := range map[string]struct{ script, left string }{
		"nothing":                               {":", "old=1"},
		"an unsynced change":                    {"printf 2 >old", "old=1"},
		"a synced change":                       {"printf 2 >old; sync old; printf 3 >old", "old=2"},
		"fdatasync":                             {"printf 22 >old; sync -d old", "old=22"},
		"an unsynced truncation":                {": >old", "old=1"},
		"a synced truncation":                   {": >old; sync old", "old="},
		"an unsynced file":                      {"printf 2 >new", "old=1"},
		"a synced file":                         {"mkdir -p a/b; printf 2 >a/b/new; printf 3 >a/other; sync a/b/new", "a/ a/b/ a/b/new=2 old=1"},
		"only its directory":                    {"mkdir a; printf 2 >a/new; printf 3 >new; sync .", "a/ new= old=1"},
		"an unsynced removal":                   {"rm old", "old=1"},
		"a synced removal":                      {"rm old; sync .", ""},
		"an unsynced rename":                    {"printf 2 >new; sync new; mv new old", "new=2 old=1"},
		"a rename of unsynced content":          {"printf 2 >new; mv new old; sync .", "old="},
		"a safe replacement":                    {"printf 2 >new; sync new; mv new old; sync .", "old=2"},
		"a rename, then the file":               {"mv old new; sync new", "new=1"},
		"a directory's rename, then its file":   {"mkdir a; sync a; mv a b; printf 2 >b/new; sync b/new b", "a/ a/new=2 old=1"},
		"a directory's rename, then its parent": {"mkdir a; sync a; mv a b; printf 2 >b/new; sync b/new .", "b/ b/new=2 old=1"},
		"a move, then its target":               {"mkdir a; mv old a; sync a", "a/ a/old=1"},
		"a move, then only its source":          {"mkdir a; mv old a; sync .", "a/"},
		"a move, then both":                     {"mkdir a; mv old a; sync . a", "a/ a/old=1"},
		"an exchange of names":                  {"printf 2 >new; sync new; mv new x; mv old new; mv x old; sync .", "new=1 old=2"},
		"an unsynced directory rename":          {"mkdir a; printf 2 >a/new; sync a/new; mv a b", "a/ a/new=2 old=1"},
		"directories that swap places":          {"mkdir -p a/b; sync a/b; mv a/b b; mv a b; sync b", "b/ b/a/ old=1"},
		"a removed tree":                        {"mkdir a; ln -s ../old a/link; sync a; rm -r a", "a/ a/link->../old old=1"},
		"a hard link":                           {"ln old new; sync .", "new=1 old=1"},
		"a read-only directory":                 {"mkdir a; sync a; printf 2 >a/new; chmod 500 a", "a/ old=1"},
		"a pipe":                                {"mkfifo pipe; sync .", "old=1"},
		"sync":                                  {"mkdir a; printf 2 >a/new; rm old; sync", "a/ a/new=2"},
		"syncfs":                                {"printf 2 >new; sync -f old", "new=2 old=1"},
		"O_DSYNC":                               {"mkdir a; printf 2 | dd of=a/new oflag=dsync; printf 3 >old", "a/ a/new=2 old=1"},
		"O_SYNC, by an absolute path":           {`printf 2 | dd of="$PWD/old" oflag=sync`, "old=2"},
		"RWF_DSYNC":                             {`"$DO" pwritev2 old 2`, "old=2"},
		"pwrite":                                {`"$DO" pwrite old 2`, "old=1"},
		"msync":                                 {`"$DO" msync old 2`, "old=2"},
	} {
		t.Run(name, func(t *testing.T) {
			v := newVolume(t)
			v.run(c.script)
			v.expect("node-1", c.left)
		})
	}
}

func TestTheLastWriteIsTornAtASector(t *testing.T) {
	v, kept := newVolume(t), map[int]bool{}
	// Each of the three outcomes is as likely as another, so that 200 cuts miss one less than once in 10^34 runs.
	for cut := 0; cut < 200 && len(kept) < 3; cut++ {
		v.mount("a", "node-1")
		v.run(`head -c 1000000 /dev/zero | tr '\0' a >log; sync log
			head -c 2000 /dev/zero | tr '\0' b >old; touch -d yesterday old
			head -c 1536 /dev/zero | tr '\0' b | dd of=log bs=512 seek=1023 conv=notrunc`)
		v.must(v.Cut("node-1"))
		log, logErr := os.ReadFile(filepath.Join(v.dir, "log"))
		old, oldErr := os.ReadFile(filepath.Join(v.dir, "old"))
		v.must(errors.Join(logErr, oldErr))
		n, want := bytes.Count(log, []byte("b")), bytes.Repeat([]byte("a"), 1000000)
		copy(want[1023*512:], bytes.Repeat([]byte("b"), n))
		if kept[n] = true; !bytes.Equal(log, want) || n%512 != 0 || n == 1536 || string(old) != "1" {
			t.Fatalf("the cut kept %d bytes of the last write, and left %d bytes in the file that was written before it", n, len(old))
		}
	}
	if len(kept) != 3 {
		t.Errorf("the cuts kept these numbers of bytes: %v, want 0, 512 and 1024", kept)
	}
}

func TestOnlyTheNodeThatWroteCanLoseAWrite(t *testing.T) {
	for name, c := range map[string]struct {
		then       func(*volume)
		node, left string
	}{
		"another node":            {func(*volume) {}, "node-2", "old=2"},
		"after its pod has ended": {func(v *volume) { v.Unmount("a") }, "node-1", "old=1"},
		"under its next pod":      {func(v *volume) { v.Unmount("a"); v.mount("b", "node-1") }, "node-1", "old=1"},
		"after a move":            {func(v *volume) { v.Unmount("a"); v.mount("b", "node-2") }, "node-2", "old=2"},
		"beside another node":     {func(v *volume) { v.mount("b", "node-2") }, "node-1", "old=2"},
		"after the other node":    {func(v *volume) { v.mount("b", "node-2"); v.must(v.Cut("node-2")) }, "node-1", "old=1"},
		"synced by the host":      {func(v *volume) { v.Sync(filepath.Join(v.dir, "old")) }, "node-1", "old=2"},
		"removed by the host":     {func(v *volume) { v.run("rm old"); v.Sync(filepath.Join(v.dir, "old")) }, "node-1", ""},
	} {
		t.Run(name, func(t *testing.T) {
			v := newVolume(t)
			v.run("printf 2 >old")
			c.then(v)
			v.expect(c.node, c.left)
		})
	}
}

func TestAPowerCutChangesNothingOutsideTheVolume(t *testing.T) {
	v, outside := newVolume(t), &volume{TB: t, dir: t.TempDir()}
	outside.run("printf 2 >file")
	v.run(fmt.Sprintf("ln %[1]q/file hard; ln -s %[1]q soft; sync . soft/file; rm soft", outside.dir))
	v.expect("node-1", "hard= old=1 soft->"+outside.dir)
	outside.expect("node-1", "file=2")
}

func TestFailingWrites(t *testing.T) {
	for _, errno := range []syscall.Errno{syscall.ENOSPC, syscall.EIO} {
		v := newVolume(t)
		v.run("mkdir a; printf 1 >a/file; sync a/file")
		undo := v.Cache.Fail(filepath.Join(v.dir, "a"), errno)
		for _, script := range []string{"printf 2 >a/file; sync a/file", "sync a", `"$DO" pwrite a/file 3`, `"$DO" fallocate a/file 4`, `"$DO" msync a/file 5`} {
			if err := v.try(script); err == nil || !strings.Contains(strings.ToLower(err.Error()), errno.Error()) {
				t.Errorf("%s: got %v, want %v", script, err, errno)
			}
		}
		v.run(`"$DO" pwrite old 2; sync old`)
		undo()
		v.run("printf 3 >a/new; sync a/new")
		v.expect("node-1", "a/ a/file=1 a/new=3 old=2")
	}
}

// BenchmarkSync measures a write of one byte and its sync, in a file that is full of data.
func BenchmarkSync(b *testing.B) {
	for _, mebibytes := range []int{0, 1, 100} {
		b.Run(fmt.Sprint(mebibytes, "MiB"), func(b *testing.B) {
			v := newVolume(b)
			v.run(fmt.Sprintf("head -c %dM /dev/urandom >old; sync old", mebibytes))
			b.ResetTimer()
			v.run(fmt.Sprintf(`"$DO" repeat old %d`, b.N))
		})
	}
}
