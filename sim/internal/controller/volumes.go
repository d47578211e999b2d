package controller

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corelisters "k8s.io/client-go/listers/core/v1"
)

// CandidateVolumes returns the PVs to choose from for a claim, sorted by name.
//
// The choice is final, so it must include every PV that a client has seen as Available. The binder gives that phase to
// the unclaimed PVs in the cache, and the cache learns of it later. Those that still lack it there are read from the API.
func (e Env) CandidateVolumes(ctx context.Context, cached corelisters.PersistentVolumeLister) ([]*corev1.PersistentVolume, error) {
	all, _ := cached.List(labels.Everything()) // Listing a cache cannot fail.
	candidates := all[:0]
	for _, pv := range all {
		if pv.Spec.ClaimRef == nil && pv.Status.Phase != corev1.VolumeAvailable {
			live, err := e.Client.CoreV1().PersistentVolumes().Get(ctx, pv.Name, metav1.GetOptions{})
			if apierrors.IsNotFound(err) {
				continue
			} else if err != nil {
				return nil, err
			}
			pv = live
		}
		candidates = append(candidates, pv)
	}
	slices.SortFunc(candidates, func(a, b *corev1.PersistentVolume) int { return cmp.Compare(a.Name, b.Name) })
	return candidates, nil
}
