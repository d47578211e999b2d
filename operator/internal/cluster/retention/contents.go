package retention

import (
	"encoding/json"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// annotationContents holds the [Contents] on a member's PVC, and on its volume while the operator retains that without
// a PVC.
const annotationContents = "etcd.holdfast.dev/contents"

// formatVersion is the format version of annotationContents and annotationClaim.
const formatVersion = 1

// Contents is what a member's volume was last seen to hold. It tells volumes apart when no pod can read them.
type Contents struct {
	Version int    `json:"version"`
	History string `json:"history,omitempty"`
	// MemberID is etcd's member ID, in hexadecimal.
	MemberID string `json:"memberID,omitempty"`
	// Revision is an etcd revision that the member was first seen to have at Time. The volume may hold later ones.
	Revision int64     `json:"revision,omitempty"`
	Time     time.Time `json:"time,omitzero"`
	// Removed is true once the member has been removed from the etcd cluster.
	Removed bool `json:"removed,omitempty"`
}

// ContentsOf reads the Contents from a PVC or a volume, and returns the zero value if nothing is known. It returns
// false for a later format, which must not be overwritten.
func ContentsOf(o metav1.Object) (Contents, bool) {
	var c Contents
	if err := json.Unmarshal([]byte(o.GetAnnotations()[annotationContents]), &c); err != nil || c.Version != formatVersion {
		return Contents{}, c.Version <= formatVersion
	}
	return c, true
}

// Annotate writes the contents to an object.
func (c Contents) Annotate(o *metav1.ObjectMeta) {
	c.Version = formatVersion
	text, _ := json.Marshal(c) // Its fields always marshal.
	metav1.SetMetaDataAnnotation(o, annotationContents, string(text))
}
