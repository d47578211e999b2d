package backup

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps/data"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps/kubectl"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps/storage"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/traffic"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
	"github.com/holdfast-etcd/holdfast/sim"
)

// theFile is the key in state.promised for the snapshot in state.file. It has a space, so no backup can have that name.
const theFile = "the file"

func snapshotSteps() []step.Step {
	const node = world.NodeAccess
	return step.Topic("Backups", true,
		step.New(`claim `+step.Name+` holds (\d+) snapshots?, and nothing partial`, `claim "demo-backup" holds 2 snapshots, and nothing partial`, holdsSnapshots, node),
		step.New(`a killed Job has left a partial file on claim `+step.Name+`, and its lock`, `a killed Job has left a partial file on claim "demo-backup", and its lock`, leavePartial, node),
		step.New(`the snapshot of backup `+step.Name+` is (removed|truncated|altered|replaced by a link that leaves the volume)`, `the snapshot of backup "nightly" is altered`, corruptSnapshot, node),
		step.New(`the backup `+step.Name+` is downloaded`, `the backup "nightly" is downloaded`, download),
		step.New(`a client saves a snapshot to a file`, `a client saves a snapshot to a file`, saveSnapshot),
		step.New(`the file is cut short`, `the file is cut short`, func(s *scene.Scene) error { return os.Truncate(stateOf(s).file, 4096) }),
		step.New(`the database of pod `+step.Name+` is copied to a file`, `the database of pod "demo-0" is copied to a file`, copyDatabase, node),
		step.New(`the file is uploaded as `+step.Name+` to a new claim `+step.Name+`(?:, and the question is answered with `+step.Name+`)?`, `the file is uploaded as "saved.db" to a new claim "incoming"`, upload),
	)
}

func holdsSnapshots(s *scene.Scene, claim string, count int) error {
	return storage.OnClaim(s, claim, func(d world.Disk) error {
		return s.Eventually(fmt.Sprint(count, " snapshots with their metadata, and nothing else"), func() error {
			names, err := d.List(s.Ctx)
			names = slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "/") || path.Base(name) == "lock" })
			whole := 0
			for _, name := range names {
				if strings.HasSuffix(name, ".db") && slices.Contains(names, name+".json") {
					whole++
				}
			}
			return errors.Join(err, scene.Expect(whole == count && len(names) == 2*count, "%v", names))
		})
	})
}

func leavePartial(s *scene.Scene, claim string) error {
	return storage.OnClaim(s, claim, func(d world.Disk) error {
		release, err := d.Lock(s.Ctx, s.Cluster.Key.Name+"/lock")
		if err != nil {
			return err
		}
		s.AddFault("a lock is held", release)
		return d.Write(s.Ctx, s.Cluster.Key.Name+"/partial", []byte("the first bytes of a snapshot"))
	})
}

func corruptSnapshot(s *scene.Scene, name, how string) error {
	b, err := getBackup(s, name)
	if err != nil {
		return err
	}
	var content []byte
	if how == "truncated" || how == "altered" {
		if err := download(s, name); err != nil {
			return err
		}
		if content, err = os.ReadFile(stateOf(s).file); err != nil {
			return err
		}
	}
	if err := s.ListVolumes(b.Status.Path); err != nil {
		return err
	}
	s.Recorder.SetObstacle("the snapshot of "+name, "RestoreFailed")
	return storage.OnClaim(s, b.Status.ClaimName, func(d world.Disk) error {
		err := d.Remove(s.Ctx, b.Status.Path)
		switch how {
		case "removed":
			return err
		case "truncated":
			content = content[:len(content)/2]
		case "altered":
			content[len(content)/2] ^= 1
		default:
			return errors.Join(err, d.Symlink(s.Ctx, "../../elsewhere.db", b.Status.Path))
		}
		return errors.Join(err, d.Write(s.Ctx, b.Status.Path, content))
	})
}

// newFile sets state.file to a path in a new temporary directory, and records the writes that the snapshot there must
// contain.
func newFile(s *scene.Scene, promised *traffic.Ledger) error {
	dir, remove, err := sim.TempDir("holdfast-snapshot-")
	if err != nil {
		return err
	}
	s.AddLocalCleanup(remove)
	stateOf(s).file, stateOf(s).promised[theFile] = filepath.Join(dir, "snapshot.db"), promised
	return nil
}

func download(s *scene.Scene, name string) error {
	b, err := getBackup(s, name)
	if err = errors.Join(err, newFile(s, stateOf(s).promised[name])); err != nil {
		return err
	}
	kubectl.RunArgs(s, s.Namespace(), "", "backup", "download", name, stateOf(s).file)
	if err := kubectl.CheckResult(s, "succeeds", ""); err != nil {
		return err
	}
	f, err := os.Open(stateOf(s).file)
	if err != nil {
		return err
	}
	defer f.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, f)
	sum := fmt.Sprintf("%x", hash.Sum(nil))
	return errors.Join(err, scene.Expect(sum == b.Status.SHA256 && size == b.Status.Size, "expected %d bytes with the SHA-256 %s\nfound %d with %s", b.Status.Size, b.Status.SHA256, size, sum))
}

// saveSnapshot saves a snapshot to a file through etcd's own API, as any client may.
func saveSnapshot(s *scene.Scene) error {
	if err := errors.Join(newFile(s, s.Cluster.Ledger.Copy()), data.VerifyKeys(s, s.Cluster, s.Cluster.EveryPod()[:1])); err != nil {
		return err
	}
	return s.Cluster.Call("a snapshot", func(ctx context.Context, etcd traffic.Member) error {
		stream, err := etcd.Snapshot(ctx, &pb.SnapshotRequest{})
		var content []byte
		for err == nil {
			var next *pb.SnapshotResponse
			next, err = stream.Recv()
			content = append(content, next.GetBlob()...)
		}
		if !errors.Is(err, io.EOF) {
			return err
		}
		return os.WriteFile(stateOf(s).file, content, 0o600)
	})
}

// copyDatabase copies a member's database file, as one would from a dead member. It takes a snapshot first, which makes
// etcd flush the entries that it has applied to that file.
func copyDatabase(s *scene.Scene, name string) error {
	pod, err := s.Cluster.Pod(name)
	if err = errors.Join(err, saveSnapshot(s)); err != nil {
		return err
	}
	disk, err := s.World.MemberDisk(s.Ctx, pod)
	if err != nil {
		return err
	}
	content, err := disk.Read(s.Ctx, "data/member/snap/db")
	return errors.Join(err, os.WriteFile(stateOf(s).file, content, 0o600))
}

func upload(s *scene.Scene, path, claim, answer string) error {
	if stateOf(s).file == "" {
		return errors.New("no earlier step has saved or downloaded a snapshot")
	}
	stateOf(s).promised[claim+"/"+path] = stateOf(s).promised[theFile]
	kubectl.RunArgs(s, s.Namespace(), answer, "backup", "upload", stateOf(s).file, "--claim="+claim, "--path="+path, "--create=2Gi")
	return nil
}
