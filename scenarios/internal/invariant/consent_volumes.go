package invariant

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/history"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
)

func volumeViolation(d recorder.Deletion, volume *corev1.PersistentVolume) string {
	if history.Reclaimable(d.Earlier, volume) {
		return ""
	}
	return fmt.Sprintf("volume %s was deleted while it was %s, with the reclaim policy %s", volume.Name, volume.Status.Phase, volume.Spec.PersistentVolumeReclaimPolicy)
}

// checkReclaimPolicies checks that the operator does not make a used PersistentVolume deletable by changing its reclaim
// policy from Retain. There is one exception: a volume that the operator set to Retain when its claim was deleted may
// get its former policy back once it is bound to another claim.
func (v *Verdict) checkReclaimPolicies(h recorder.History) {
	retained, deletable := map[types.UID]bool{}, map[types.UID]types.UID{}
	for i, change := range h.Changes {
		volume, ok := change.Object.(*corev1.PersistentVolume)
		if !ok {
			continue
		}
		retains := volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRetain
		if retained[volume.UID] && !retains && !history.Reclaimable(h.Changes[:i], withPolicy(volume, corev1.PersistentVolumeReclaimRetain)) {
			claim, _ := history.LastClaim(h.Changes[:i], volume)
			if earlier := deletable[volume.UID]; earlier == "" || earlier == claim.Object.GetUID() || claim.Deleted() {
				v.breaks(Consent, "the reclaim policy of volume %s was changed from Retain after it had been used", volume.Name)
			}
		}
		if retained[volume.UID] = retains; !retains && volume.Spec.ClaimRef != nil {
			deletable[volume.UID] = volume.Spec.ClaimRef.UID
		}
	}
}

func withPolicy(volume *corev1.PersistentVolume, policy corev1.PersistentVolumeReclaimPolicy) *corev1.PersistentVolume {
	volume = volume.DeepCopy()
	volume.Spec.PersistentVolumeReclaimPolicy = policy
	return volume
}

// checkListings compares the last listing of each volume's files with all the earlier ones, to find data that was
// erased. For a volume that Kubernetes may now reclaim, it uses only the listings from before its claim was deleted.
func (v *Verdict) checkListings(h recorder.History) {
	byVolume := map[types.UID][]recorder.Listing{}
	for _, l := range h.Listings {
		byVolume[l.UID] = append(byVolume[l.UID], l)
	}
	for _, uid := range slices.Sorted(maps.Keys(byVolume)) {
		var volume *corev1.PersistentVolume
		for _, state := range recorder.States[*corev1.PersistentVolume](h.Changes) {
			if state.UID == uid {
				volume = state
			}
		}
		if volume == nil {
			v.checkDirectories(byVolume[uid])
			continue
		}
		if claim, used := history.LastClaim(h.Changes, volume); !used || !history.Reclaimable(h.Changes, volume) {
			v.checkDirectories(byVolume[uid])
			v.checkSnapshots(h, claim, byVolume[uid])
		} else if before := slices.DeleteFunc(byVolume[uid], func(l recorder.Listing) bool { return !l.Ended.Before(history.DeletedAt(h.Changes, claim)) }); len(before) > 0 {
			v.checkDirectories(before)
		}
	}
}

func tampered(listings []recorder.Listing, name string) bool {
	return slices.ContainsFunc(listings, func(l recorder.Listing) bool {
		return slices.ContainsFunc(l.Tampered, func(changed string) bool { return strings.Contains("/"+name+"/", "/"+changed+"/") })
	})
}

// checkDirectories compares successive file listings of one volume. Each member's data must either be in place with the
// same nonce (the random ID in its identity.json), or have moved to a new folder below set-aside/. No folder below
// set-aside/ may have been removed.
func (v *Verdict) checkDirectories(listings []recorder.Listing) {
	last := listings[len(listings)-1]
	for i, l := range listings {
		later := listings[i+1:]
		for _, folder := range l.SetAside {
			if !slices.Contains(last.SetAside, folder) && !tampered(later, folder) {
				v.breaks(Consent, "%s was erased from volume %s", folder, l.Volume)
			}
		}
		for _, dir := range slices.Sorted(maps.Keys(l.Members)) {
			nonce, there := last.Members[dir]
			setAside := slices.ContainsFunc(last.SetAside, func(folder string) bool {
				return path.Dir(path.Dir(folder)) == dir && !slices.Contains(l.SetAside, folder)
			})
			if kept := there && (nonce == l.Members[dir] || l.Members[dir] == ""); !kept && !setAside && !tampered(later, dir) {
				v.breaks(Consent, "the data in %s was erased from volume %s, and not set aside", dir, l.Volume)
			}
		}
	}
}

// checkSnapshots checks that the volume still has the file of each complete backup that has not been deleted.
func (v *Verdict) checkSnapshots(h recorder.History, claim recorder.Change, listings []recorder.Listing) {
	last := listings[len(listings)-1]
	for _, b := range recorder.Existing[*v1alpha1.EtcdBackup](h.Changes.Until(last.At)) {
		if claim.Object == nil || !history.BackupComplete(b) || b.Namespace != claim.Object.GetNamespace() || b.Status.ClaimName != claim.Object.GetName() {
			continue
		}
		deleted := slices.ContainsFunc(h.Changes, func(c recorder.Change) bool { return c.Object.GetUID() == b.UID && c.Deleted() })
		if !deleted && !slices.Contains(last.Snapshots, b.Status.Path) && !tampered(listings, b.Status.Path) {
			v.breaks(Consent, "backup %s is complete, and volume %s lacks its file %s", b.Name, last.Volume, b.Status.Path)
		}
	}
}
