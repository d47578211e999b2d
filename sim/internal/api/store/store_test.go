package store

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var configMaps = corev1.Resource("configmaps")

func named(name string) Object { return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}} }

func TestSwapNeedsTheVeryObjectThatIsStored(t *testing.T) {
	s, first := New(), named("a")
	got := []bool{
		s.Swap(configMaps, nil, first),
		s.Swap(configMaps, nil, named("a")),
		s.Swap(configMaps, Copy(first), named("a")),
		s.Swap(configMaps, first, named("a")),
		s.Swap(configMaps, first, nil),
	}
	if want := []bool{true, false, false, true, false}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEveryPastVersionIsEitherExactOrExpired(t *testing.T) {
	s := New()
	past := map[uint64][]Object{}
	for i := range 5 * History {
		objects, version := s.List(configMaps, "")
		past[version] = objects
		next := named(string(rune('a' + i%7)))
		current := s.Get(configMaps, KeyOf(next))
		if current != nil && i%3 == 0 {
			next = nil
		}
		s.Swap(configMaps, current, next)
	}
	expired := 0
	for version, want := range past {
		behind := int(s.Version() - version)
		got, listErr := s.ListAt(configMaps, "", version)
		tail, tailErr := s.Since(configMaps, version)
		if behind > History && apierrors.IsResourceExpired(listErr) && apierrors.IsResourceExpired(tailErr) {
			expired++
		} else if listErr != nil || tailErr != nil || !slices.Equal(got, want) || len(tail.Changes) != behind {
			t.Fatalf("%d changes ago: got %v and %d changes (%v, %v), want %v", behind, got, len(tail.Changes), listErr, tailErr, want)
		}
	}
	if expired < 3*History {
		t.Errorf("only %d versions have expired, so the history is not bounded", expired)
	}
}
