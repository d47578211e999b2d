package kinds

import (
	"cmp"
	"slices"

	storagev1 "k8s.io/api/storage/v1"
)

// DefaultClassAnnotation marks the default StorageClass, which is given to PVCs that name none.
const DefaultClassAnnotation = "storageclass.kubernetes.io/is-default-class"

// DefaultClass returns the name of the default storage class, or nil if there is none. Of several, the newest wins, and
// then the first by name.
func DefaultClass(classes []*storagev1.StorageClass) *string {
	marked := slices.DeleteFunc(slices.Clone(classes), func(c *storagev1.StorageClass) bool { return c.Annotations[DefaultClassAnnotation] != "true" })
	if len(marked) == 0 {
		return nil
	}
	return new(slices.MinFunc(marked, func(a, b *storagev1.StorageClass) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	}).Name)
}
