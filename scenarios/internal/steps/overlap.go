package steps

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// overlap is a stretch of resource versions, after from and up to to, in which two operators ran. One of them may then
// report a new spec as reached while the other still carries out the one before. to is empty until the end is known.
type overlap struct{ from, to string }

type overlaps []*overlap

func (all overlaps) cover(o client.Object) bool {
	later := func(than string) bool {
		order, _ := resourceversion.CompareResourceVersion(o.GetResourceVersion(), than)
		return order > 0
	}
	return slices.ContainsFunc(all, func(one *overlap) bool { return later(one.from) && (one.to == "" || !later(one.to)) })
}

func (s *Scene) addOperator() error {
	from, err := s.resourceVersion()
	if err != nil {
		return err
	}
	o, stop := &overlap{from: from}, s.world.AddOperator()
	s.overlaps = append(s.overlaps, o)
	return s.lasting(func() {
		stop()
		o.to, _ = s.resourceVersion()
	})
}

// resourceVersion is the newest that the API server has given out.
func (s *Scene) resourceVersion() (string, error) {
	var list corev1.ConfigMapList
	err := s.kube.List(s.ctx, &list, client.InNamespace(s.namespace()), client.Limit(1))
	return list.ResourceVersion, err
}
