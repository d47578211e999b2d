package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/history"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps/faults"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/traffic"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// olderCopy is the directory, beside a member's data, that holds a copy to which the volume can later be rolled back.
const olderCopy = "older-copy"

func diskSteps() []step.Step {
	const node = world.NodeAccess
	return slices.Concat(step.Topic("What volumes hold", false,
		step.New(`the directory `+step.Name+` of claim `+step.Name+` holds only lost\+found`, `the directory "demo-0" of claim "nfs" holds only lost+found`, createLostAndFound, node),
		step.New(`claim `+step.Name+` ignores fsGroup, and only root may write to it`, `claim "nfs" ignores fsGroup, and only root may write to it`, restrictToRoot, node, world.RealUsers),
	), step.Topic("What volumes hold", true,
		step.New(`the volume of `+step.Pods+` (is wiped|has its database damaged|is rolled back to that copy|is given another cluster's identity)`, `the volume of pod "demo-0" is wiped`, corruptVolume, node),
		step.New(`the first start of etcd in pod `+step.Name+` leaves a damaged database and no log`, `the first start of etcd in pod "demo-1" leaves a damaged database and no log`, damageFirstStart, node),
		step.New(`a copy is taken of the volume of `+step.Pods, `a copy is taken of the volume of pod "demo-1"`, takeCopy, node),
		step.New(`the volume of `+step.Pods+` is filled up`, `the volume of every pod is filled up`, fillVolumes, node),
		step.New(`every member runs out of room`, `every member runs out of room`, runOutOfRoom),
		step.New(`the volume of pod `+step.Name+` (has|lacks) `+step.Name, `the volume of pod "demo-1" has "set-aside/*/data/member/snap/db"`, volumeHas, node),
		step.New(`claim `+step.Name+` has a directory for each of (\d+) members, and nothing else`, `claim "nfs" has a directory for each of 3 members, and nothing else`, directoryEach, node),
		step.New(`the administrator makes the members' directories of claim `+step.Name+` writable`, `the administrator makes the members' directories of claim "nfs" writable`, makeWritable, node, world.RealUsers),
		step.New(`a stale lock is held on the volume of pod `+step.Name, `a stale lock is held on the volume of pod "demo-1"`, holdLock, node),
		step.New(`the lock is released`, `the lock is released`, func(s *scene.Scene) error { return s.EndFault("a lock is held") }, node),
	))
}

// OnClaim calls do with the root directory of the volume to which the named claim is bound.
func OnClaim(s *scene.Scene, name string, do func(world.Disk) error) error {
	volume, err := s.VolumeOf(name)
	if err != nil {
		return err
	}
	disk, err := s.World.VolumeDisk(s.Ctx, volume)
	if err != nil {
		return err
	}
	return do(disk)
}

func createLostAndFound(s *scene.Scene, dir, claim string) error {
	return OnClaim(s, claim, func(d world.Disk) error {
		return errors.Join(d.MakeDir(s.Ctx, dir, 0o777), d.MakeDir(s.Ctx, path.Join(dir, "lost+found"), 0o700))
	})
}

func restrictToRoot(s *scene.Scene, claim string) error {
	return OnClaim(s, claim, func(d world.Disk) error { return d.MakeDir(s.Ctx, ".", 0o755) })
}

func makeWritable(s *scene.Scene, claim string) error {
	return OnClaim(s, claim, func(d world.Disk) (err error) {
		for _, pod := range s.Cluster.WantedPods() {
			err = errors.Join(err, d.MakeDir(s.Ctx, pod, 0o777))
		}
		return err
	})
}

func directoryEach(s *scene.Scene, claim string, members int32) error {
	return OnClaim(s, claim, func(d world.Disk) error {
		names, err := d.List(s.Ctx)
		if err != nil {
			return err
		}
		own := s.Cluster.PodNames(members)
		for _, name := range names {
			top, _, _ := strings.Cut(name, "/")
			if !slices.Contains(own, top) {
				return fmt.Errorf("expected only the directories %v\nfound: %s, which belongs to no member", own, name)
			}
		}
		for _, pod := range own {
			err = errors.Join(err, scene.Expect(slices.Contains(names, path.Join(pod, faults.DatabaseFile)), "expected a database in the directory %s\nfound: %v", pod, names))
		}
		return err
	})
}

func takeCopy(s *scene.Scene, phrase string) error {
	picked, err := faults.WhileFrozen(s, phrase, func(pod *corev1.Pod, d world.Disk) error {
		s.Cluster.CopiedAt[pod.Name] = time.Now()
		if err := errors.Join(d.Remove(s.Ctx, olderCopy), d.Copy(s.Ctx, "data", olderCopy)); err != nil {
			return errors.Join(err, d.Remove(s.Ctx, olderCopy))
		}
		return nil
	})
	return errors.Join(err, faults.ResumePods(s, picked))
}

// corruptVolume wipes, damages or rolls back the data of pods, or marks it as another cluster's. It then kills etcd, as
// a real accident of that kind would.
func corruptVolume(s *scene.Scene, phrase, how string) error {
	picked, err := faults.WhileFrozen(s, phrase, func(pod *corev1.Pod, d world.Disk) error {
		needs := map[string]string{"has its database damaged": faults.DatabaseFile, "is rolled back to that copy": olderCopy}[how]
		if needs != "" {
			if err := CheckDisk(s.Ctx, d, "has", needs); err != nil {
				return err
			}
		}
		if needs == olderCopy {
			s.Cluster.Inject(pod.Name, recorder.RolledBack)
			return errors.Join(d.Remove(s.Ctx, "data"), d.Copy(s.Ctx, olderCopy, "data"), d.Remove(s.Ctx, olderCopy))
		}
		s.Cluster.Inject(pod.Name, recorder.Destroyed)
		switch how {
		case "is wiped":
			return errors.Join(d.Remove(s.Ctx, "data"), d.Remove(s.Ctx, faults.IdentityFile), d.Remove(s.Ctx, "set-aside"), s.ListVolumes(pod.Name))
		case "has its database damaged":
			return errors.Join(d.Write(s.Ctx, faults.DatabaseFile, bytes.Repeat([]byte("damage. "), 4096)), s.ListVolumes())
		}
		return errors.Join(d.Remove(s.Ctx, faults.IdentityFile),
			d.Write(s.Ctx, faults.IdentityFile, []byte(`{"version":1,"cluster":"elsewhere/other","member":"other-0","nonce":"OTHER","token":"other"}`)),
			s.ListVolumes(pod.Name))
	})
	return errors.Join(err, faults.Kill(s, picked...))
}

// damageFirstStart waits until the agent has stored the cluster token, which it does just before it first runs etcd.
func damageFirstStart(s *scene.Scene, name string) error {
	err := s.Eventually("the agent to start etcd", func() error {
		disk, err := s.Cluster.MemberDisk(name)
		if err != nil {
			return err
		}
		identity, err := disk.Read(s.Ctx, faults.IdentityFile)
		return errors.Join(err, scene.Expect(bytes.Contains(identity, []byte(`"token"`)), "its identity is %s", identity))
	})
	if err != nil {
		return err
	}
	picked, err := faults.WhileFrozen(s, fmt.Sprintf("pod %q", name), func(pod *corev1.Pod, d world.Disk) error {
		s.Cluster.Inject(pod.Name, recorder.Destroyed)
		return errors.Join(d.Remove(s.Ctx, "data"), d.Write(s.Ctx, faults.DatabaseFile, []byte("damage")), s.ListVolumes())
	})
	return errors.Join(err, faults.Kill(s, picked...))
}

func fillVolumes(s *scene.Scene, phrase string) error {
	return faults.EachPod(s, phrase, func(pod *corev1.Pod) error {
		volume, err := s.VolumeOf("etcd-data-" + pod.Name)
		if err != nil {
			return err
		}
		return s.World.Fill(s.Ctx, pod, volume)
	})
}

// runOutOfRoom writes large values until status reports full volumes and no ready member. The writes are needed because
// etcd allocates space ahead, and notices a full disk only when that is used up.
func runOutOfRoom(s *scene.Scene) error {
	value, n := make([]byte, 256<<10), 0
	return s.Cluster.AwaitStatus("the cluster to be down for want of room", func(c *v1alpha1.EtcdCluster) error {
		if c.Status.ReadyMembers == 0 && history.ReasonOf(c.Status.Conditions, v1alpha1.ConditionDegraded) == "VolumeFull" {
			return nil
		}
		n++
		pods := s.Cluster.EveryPod()
		return errors.Join(errors.New("it is not"), s.Cluster.Members.Call(s.Ctx, pods[n%len(pods)], func(ctx context.Context, etcd traffic.Member) error {
			_, err := etcd.Put(ctx, &pb.PutRequest{Key: fmt.Append(nil, "large/", n), Value: value})
			return err
		}))
	})
}

func volumeHas(s *scene.Scene, name, verb, pattern string) error {
	disk, err := s.Cluster.MemberDisk(name)
	if err != nil {
		return err
	}
	return CheckDisk(s.Ctx, disk, verb, pattern)
}

// CheckDisk checks that a disk has, or lacks, a file or directory that matches the pattern. verb is "has" or "lacks".
func CheckDisk(ctx context.Context, disk world.Disk, verb, pattern string) error {
	names, err := disk.List(ctx)
	found := slices.ContainsFunc(names, func(name string) bool {
		matches, _ := path.Match(pattern, strings.TrimSuffix(name, "/"))
		return matches
	})
	return errors.Join(err, scene.Expect(found == (verb == "has"), "expected a volume that %s %s\nfound: %v", verb, pattern, names))
}

// holdLock replaces a member's lock file, locks the new file, and kills etcd. At its next start the member finds the
// file locked, as if a file server had not yet released the old lock.
func holdLock(s *scene.Scene, name string) error {
	picked, err := faults.WhileFrozen(s, fmt.Sprintf("pod %q", name), func(_ *corev1.Pod, d world.Disk) error {
		if err := errors.Join(d.Remove(s.Ctx, "lock"), d.Write(s.Ctx, "lock", []byte("\n"))); err != nil {
			return err
		}
		release, err := d.Lock(s.Ctx, "lock")
		if err == nil {
			s.AddFault("a lock is held", release)
		}
		return err
	})
	if err != nil {
		return err
	}
	return faults.Kill(s, picked...)
}
