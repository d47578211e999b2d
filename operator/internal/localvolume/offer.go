package localvolume

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

const (
	annotationNode = "etcd.holdfast.dev/node"
	// annotationUsed marks a volume that has been bound. It outlasts claimRef, which a user may clear.
	annotationUsed = "etcd.holdfast.dev/used"
	// provisioner is named as the volumes' provisioner, so that Kubernetes does not mark a released one Failed for lack
	// of a plugin that can delete it.
	provisioner = "etcd.holdfast.dev/local"
)

// offer creates the PersistentVolume for a path, once a Job has found that the directory exists and is empty.
func (d *decider) offer(at slot) {
	if !d.allowed(at) {
		return
	}
	if other := d.overlap(at); other != "" {
		d.problem(at, reason.PathOverlaps, "it overlaps %s: give each volume a directory of its own", other)
		return
	}
	name := d.set.Name + "-" + protocol.Digest(at.node, at.path)
	job := d.jobs[name+"-check"]
	// An old successful check proves nothing: a volume may have been created, used and deleted since.
	if job != nil && succeeded(job) && d.expired(job) {
		d.busy = true
		return
	}
	if d.run(name+"-check", "check", at, reason.PathUnusable) {
		d.announce("VolumeOffered", fmt.Sprintf("Offered %s on %s as volume %s", at.path, at.node, name),
			action.Delete{Object: job}, action.Create{Object: d.volume(name, at)})
	}
}

func (d *decider) allowed(at slot) bool {
	if len(d.Roots) == 0 {
		d.problem(at, reason.LocalVolumesOff, "local volumes are off: start the manager with --local-volume-root")
	} else if d.rootOf(at.path) == "" {
		d.problem(at, reason.OutsideRoots, "it is not below %s: move it, or add a --local-volume-root", strings.Join(d.Roots, " or "))
	}
	return d.rootOf(at.path) != ""
}

func (d *decider) rootOf(p string) string {
	for _, root := range d.Roots {
		if below(p, root) {
			return root
		}
	}
	return ""
}

func below(p, dir string) bool { return strings.HasPrefix(p, dir+"/") }

func overlapping(a, b string) bool {
	a, b = path.Clean(a), path.Clean(b)
	return a == b || below(a, b) || below(b, a)
}

// overlap names whatever already uses the path or one that overlaps it: an existing volume, another path of this set,
// or an older set. It returns "" if nothing does.
func (d *decider) overlap(at slot) string {
	node := d.node(at.node)
	for _, v := range d.volumes {
		if v.Spec.Local != nil && overlapping(v.Spec.Local.Path, at.path) && volume.CheckNodeAffinity(&v, node.Labels) == nil {
			return "volume " + v.Name
		}
	}
	for _, set := range d.sets {
		age := cmp.Or(set.CreationTimestamp.Compare(d.set.CreationTimestamp.Time), cmp.Compare(set.Name, d.set.Name))
		if age > 0 || !selects(set, *node) {
			continue
		}
		for _, p := range set.Spec.Paths {
			if overlapping(p, at.path) && (set.Name != d.set.Name || path.Clean(p) != at.path) {
				return fmt.Sprintf("%s of set %s", p, set.Name)
			}
		}
	}
	return ""
}

func (d *decider) volume(name string, at slot) *corev1.PersistentVolume {
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{
			Name:        name,
			Labels:      map[string]string{v1alpha1.LabelVolumeSet: d.set.Name},
			Annotations: map[string]string{annotationNode: at.node, volume.AnnDynamicallyProvisioned: provisioner},
		},
		Spec: corev1.PersistentVolumeSpec{
			StorageClassName:              d.set.Spec.StorageClassName,
			PersistentVolumeReclaimPolicy: d.set.Spec.ReclaimPolicy,
			Capacity:                      corev1.ResourceList{corev1.ResourceStorage: d.set.Spec.Capacity},
			AccessModes:                   []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			PersistentVolumeSource:        corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: at.path}},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{{
					Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn,
					Values: []string{cmp.Or(d.node(at.node).Labels[corev1.LabelHostname], at.node)},
				}},
			}}}},
		},
	}
}
