package mutants

import "slices"

const (
	durable     = "Durable"
	oneHistory  = "One history"
	quorum      = "Quorum"
	consent     = "Consent"
	convergence = "Convergence"
	rest        = "Rest"
	restorable  = "Restorable"
)

// broken is how a failure names a promise.
func broken(promise string) string { return "broken promise " + promise }

func anyOf(promises ...string) (signs []string) {
	for _, promise := range promises {
		signs = append(signs, broken(promise))
	}
	return signs
}

func crashpoints(task string) []string {
	return []string{"crashpoints", "--tags=@crashpoints && @" + task, "--per-run=4", "--timeout=45s", "--max-failures=1"}
}

func edit(file, old, replacement string) Edit {
	return Edit{"operator/internal/" + file, old, replacement}
}

// All lists the mutants. Each edit is as short as it can be, so that it outlives changes around it.
func All() []Mutant {
	return slices.Concat(ofVolumes(), ofMembers(), ofCopies(), ofSyncs(), ofContinuousBackup(), ofTheRest())
}

func ofVolumes() []Mutant {
	const ownVolume = `assignment.Volume == found.Volume ||`
	return []Mutant{{
		Name: "found-again", Bug: "the agent founds again on a blank volume", Signs: anyOf(oneHistory, durable, convergence),
		Edits: []Edit{
			edit("agent/check.go", ownVolume, ownVolume+` assignment.Authorization == nil ||`),
			edit("agent/check.go", `hasData || authorization == nil ||`, `hasData ||`),
			edit("agent/run.go", `authorization != nil && authorization.Kind == protocol.Found`, `authorization == nil || authorization.Kind == protocol.Found`),
		},
	}, {
		Name: "loose-grant", Bug: "an authorization is not tied to its volume", Signs: anyOf(durable, oneHistory),
		Edits: []Edit{edit("agent/check.go", ownVolume, ownVolume+` assignment.Authorization != nil ||`)},
	}, {
		Name: "unread-files", Bug: "the agent does not read the files after a crash", Only: convergence,
		Edits: []Edit{edit("agent/check.go", `(a.restarted || p.KeepStopped)`, `p.KeepStopped`)},
	}, {
		Name: "unseen-rollback", Bug: "a member that was rolled back is left to crash", Signs: anyOf(convergence),
		Edits: []Edit{edit("cluster/observed/symptoms.go", `rolledBack.MatchString(exit.Message)`, `rolledBack.MatchString(exit.Reason)`)},
	}, {
		Name: "erased", Bug: "doubtful data is erased, not set aside", Only: consent,
		Edits: []Edit{edit("agent/datadir/aside.go", `rename(from, filepath.Join(to, filepath.Base(from)))`, `func() error { _ = os.Remove(to); return os.RemoveAll(from) }()`)},
	}, {
		Name: "crash-raises-revision", Bug: "a member that has crashed raises its revision, as after a recovery", Only: oneHistory,
		Edits: []Edit{noSnapshotNeeded(), edit("agent/check.go", `	case hasData && id.Token == p.Token:`, `	case hasData && id.Token == p.Token && a.restarted:
		_ = a.files.RaiseRevision(revisionJump)
	case hasData && id.Token == p.Token:`)},
	}, {
		Name: "scale-deletes", Bug: "whenScaled Retain deletes the claims", Only: consent,
		Edits: []Edit{edit("cluster/decide/storage/claims.go", `departed && v.Policies().WhenScaled == v1alpha1.ScaleDelete`,
			`departed && (v.Policies().WhenScaled == v1alpha1.ScaleDelete || v.Policies().WhenScaled == v1alpha1.ScaleRetain)`)},
	}, {
		Name: "retained-is-wiped", Bug: "a local volume whose policy is Retain is wiped",
		Command: []string{"run", "--tags=@retained"}, Signs: anyOf(consent),
		Edits: []Edit{edit("localvolume/tend.go", `== corev1.PersistentVolumeReclaimDelete`, `!= ""`)},
	}}
}

func noSnapshotNeeded() Edit {
	return edit("etcd/files/database.go", `snapshot == 0`, `snapshot == 0 && by == 0`)
}

func ofMembers() []Mutant {
	return []Mutant{{
		Name: "no-precondition", Bug: "a deletion has no precondition", Signs: anyOf(quorum, consent),
		Edits: []Edit{edit("kube/action/action.go", `	if a.Orphan {`, "	options.Preconditions = nil\n	if a.Orphan {")},
	}, {
		Name: "two-at-once", Bug: "a member is restarted before the last one is back", Only: quorum,
		Edits: []Edit{edit("cluster/decide/pods/stop.go", `case !v.OthersSteady(m):`, `case len(v.UnknownMembers) > 0:`)},
	}, {
		Name: "silent-outage", Bug: "a small cluster is restarted with no word of the outage", Only: quorum,
		Edits: []Edit{edit("cluster/decide/pods/stop.go", `Voters() >= 3 {`, `Voters() >= 1 {`)},
	}, {
		Name: "pods-first", Bug: "a scale-down stops pods before their members are removed", Signs: anyOf(quorum, convergence),
		Edits: []Edit{edit("cluster/decide/view/size.go", `m.Assigned() || m.Peer != nil || seeking`, `seeking`)},
	}, {
		Name: "no-learner", Bug: "a member joins as a voter", Signs: anyOf(convergence),
		Edits: []Edit{edit("cluster/members/change.go", `IsLearner: true`, `IsLearner: false`)},
	}, {
		Name: "state-in-memory", Bug: "the learner to promote is kept only in memory",
		Command: crashpoints("repair"), Signs: []string{"FAILED with a crash"},
		Edits: []Edit{
			edit("cluster/reconciler.go", `type Reconciler struct {`, "type Reconciler struct {\n	learner string"),
			edit("cluster/reconciler.go", `	case action.Change:`, `	case action.Change:
		if add, ok := a.(action.AddLearner); ok {
			r.learner = add.Member
		} else if promote, ok := a.(action.Promote); ok && promote.Member != r.learner {
			return nil
		}`),
		},
	}, {
		Name: "old-pods-first", Bug: "a migration deletes the old pods before their members are removed",
		Command: []string{"run", "--tags=@beside"}, Signs: anyOf(quorum),
		Edits: []Edit{edit("cluster/decide/migration/beside.go", `m.Peer == nil && m.Present()`, `m.Present()`)},
	}}
}

// ofCopies are in backups, restores and recoveries.
func ofCopies() []Mutant {
	cutShort := edit("etcd/files/database.go", `func (d Dir) RaiseRevision(`, `func (d Dir) CutShort() {
	if db, err := d.open(false); err == nil {
		_ = db.Update(func(tx *bolt.Tx) error {
			keys := tx.Bucket(keyBucket)
			for range keys.Stats().KeyN / 2 {
				last, _ := keys.Cursor().Last()
				_ = keys.Delete(last)
			}
			return nil
		})
		_ = db.Close()
	}
}

func (d Dir) RaiseRevision(`)
	return []Mutant{{
		Name: "short-restore", Bug: "a restore leaves out the newer revisions of the snapshot", Only: durable,
		Edits: []Edit{cutShort, edit("agent/restore.go", `	return files.RaiseRevision(`, "	files.CutShort()\n	return files.RaiseRevision(")},
	}, {
		Name: "short-recovery", Bug: "a recovery leaves out the newer revisions of the chosen volume", Only: durable,
		Edits: []Edit{cutShort, edit("agent/rebuild.go", `	return a.files.RaiseRevision(`, "	a.files.CutShort()\n	return a.files.RaiseRevision(")},
	}, {
		Name: "replayed-recovery", Bug: "members that join after a recovery replay the log, and miss the raised revision", Only: oneHistory,
		Edits: []Edit{noSnapshotNeeded(), edit("agent/rebuild.go", `"--snapshot-count=1")`, `map[bool]string{true: "--snapshot-count=10000", false: "--snapshot-count=1"}[files == a.files])`)},
	}, {
		Name: "silent-recovery", Bug: "a recovery does not raise the revision, so watchers go on", Signs: []string{"watcher"},
		Edits: []Edit{edit("agent/rebuild.go", `a.files.RaiseRevision(revisionJump)`, `nil`)},
	}, {
		Name: "prunes-any-backup", Bug: "the schedule prunes backups that were asked for by name", Signs: anyOf(consent),
		Edits: []Edit{edit("cluster/decide/backups/schedule.go", `if b.Labels[v1alpha1.LabelScheduled] == "" {`, `if b.Name == "" {`)},
	}}
}

// ofSyncs each leave out one sync, which only a power cut can show.
func ofSyncs() []Mutant {
	return []Mutant{{
		Name: "unsynced-identity", Bug: "identity.json is renamed into place before its content is synced", Signs: anyOf(durable, consent, convergence),
		Edits: []Edit{edit("agent/datadir/datadir.go", `err := syncPath(temp); err`, `err := error(nil); err`)},
	}, {
		Name: "unsynced-backup", Bug: "a backup's directory is not synced after the snapshot is renamed", Signs: anyOf(consent),
		Edits: []Edit{edit("backup/store/write.go", `errors.Join(w.sync(w.dir), w.sync("."))`, `w.sync(".")`)},
	}, {
		Name: "unsynced-restore", Bug: "the restored data is renamed into place, and the volume's directory is not synced", Signs: anyOf(durable, consent, convergence),
		Edits: []Edit{edit("agent/datadir/datadir.go", `return rename(d.Staging(), d.Data())`, `return os.Rename(d.Staging(), d.Data())`)},
	}, {
		Name: "unsynced-set-aside", Bug: "the folder that data is set aside in is not synced", Signs: anyOf(consent),
		Edits: []Edit{edit("agent/datadir/datadir.go", `errors.Join(syncPath(filepath.Dir(to)), syncPath(filepath.Dir(from)))`, `syncPath(filepath.Dir(from))`)},
	}, {
		Name: "unsynced-copy", Bug: "the copy that a recovery keeps is not synced", Signs: anyOf(consent),
		Edits: []Edit{edit("agent/datadir/aside.go", `err := syncTree(partial); err`, `err := error(nil); err`)},
	}}
}

// ofContinuousBackup are in the writer of segments, their retention, and their replay.
func ofContinuousBackup() []Mutant {
	return []Mutant{{
		Name: "dropped-segment", Bug: "a segment whose upload has failed counts as stored", Signs: anyOf(restorable),
		Edits: []Edit{edit("backup/follow/upload.go", "	if err == nil {\n		w.index.addSegment(it.Segment)\n	}\n	return err", "	w.index.addSegment(it.Segment)\n	_ = err\n	return nil")},
	}, {
		Name: "rounded-revision", Bug: "a replay goes on to the end of the segment that has its revision", Only: restorable,
		Edits: []Edit{edit("backup/replay/restore.go", `e.KV.ModRevision > p.Revision || `, ``)},
	}, {
		Name: "rounded-time", Bug: "a replay goes on to the end of the segment that has its time", Only: restorable,
		Edits: []Edit{edit("backup/replay/restore.go", `e.Time.After(p.Time)`, `got.From.After(p.Time)`)},
	}, {
		Name: "eager-retention", Bug: "retention erases the segment that leads on from the snapshot that it keeps", Only: restorable,
		Edits: []Edit{edit("backup/chain/retention.go", `s.Last < base.Revision`, `s.After <= base.Revision`)},
	}}
}

// ofTheRest are in deletion, TLS and the cluster's other objects.
func ofTheRest() []Mutant {
	return []Mutant{{
		Name: "retain-deletes", Bug: "deletionPolicy Retain deletes the claims", Signs: anyOf(consent),
		Edits: []Edit{edit("cluster/decide/deletion/deletion.go", `if policy != v1alpha1.DeletionRetain &&`, `if policy != "" &&`)},
	}, {
		Name: "retain-comes-late", Bug: "deletionPolicy Retain lets the volumes of terminating claims go", Signs: anyOf(durable, convergence),
		Edits: []Edit{edit("cluster/decide/deletion/deletion.go", `if !storage.ReserveAtRisk(v, &r) {`, `if false {`)},
	}, {
		Name: "writes-unchecked", Bug: "an option that breaks writes reaches every member, and its removal none", Signs: anyOf(convergence),
		Edits: []Edit{
			edit("cluster/members/write.go", `if etcdclient.Denied(err) ||`, `if err != nil || etcdclient.Denied(err) ||`),
			edit("cluster/members/probe.go", `p.WriteFailure, p.WriteRefused = describeFailure(err)`, `_, _ = describeFailure(err)`),
			edit("cluster/decide/membership/wait.go", "		rollWithoutMemberList(v, &r)\n", ""),
		},
	}, {
		Name: "early-release", Bug: "the finalizer goes before the last objects do",
		Command: crashpoints("delete"), Signs: []string{"FAILED with a crash"},
		Edits: []Edit{edit("cluster/decide/deletion/deletion.go",
			"if !r.DeleteOwned(v.Names, lastObjects(v)...) {\n		r.RemoveFinalizer(v.Cluster)\n	}",
			"r.RemoveFinalizer(v.Cluster)\n	r.DeleteOwned(v.Names, lastObjects(v)...)")},
	}, {
		Name: "budget-is-left", Bug: "a deletion leaves the disruption budget behind", Only: convergence,
		Edits: []Edit{edit("cluster/decide/deletion/deletion.go", `append(objects, v.Budget,`, `append(objects,`)},
	}, {
		Name: "restless", Bug: "the budget is compared with the server's fields in it", Only: rest,
		Edits: []Edit{edit("cluster/decide/workload/workload.go", `DeepEqual(v.Budget.Spec, want.Spec)`, `DeepEqual(v.Budget, want)`)},
	}, {
		Name: "restless-peer-url", Bug: "with TLS, a member's peer URL is written to etcd again and again", Only: rest,
		Edits: []Edit{edit("cluster/decide/tls/encryption.go", "		advertise(v, &r, \"https\")\n", `		if via := v.Source; advertise(v, &r, "https") && len(v.State.Plan.Assignments) == v.State.Size {
			r.Do(action.SetPeerURLs{Via: action.Via(via.Name), Member: via.Name, ID: via.Peer.ID, URLs: []string{via.Peer.URL}})
		}
`)},
	}}
}
