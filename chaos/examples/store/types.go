package main

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var groupVersion = schema.GroupVersion{Group: "example.com", Version: "v1"}

func addToScheme(scheme *runtime.Scheme) {
	scheme.AddKnownTypes(groupVersion, &Store{}, &StoreList{})
	metav1.AddToGroupVersion(scheme, groupVersion)
}

// Store asks for a number of members.
type Store struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec struct {
		Replicas int `json:"replicas"`
	} `json:"spec"`
	Status struct {
		// Members counts the pods that run.
		Members int `json:"members"`
	} `json:"status"`
}

// StoreList is a list of Stores.
type StoreList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Store `json:"items"`
}

// DeepCopyObject implements runtime.Object.
func (s *Store) DeepCopyObject() runtime.Object {
	out := *s
	s.DeepCopyInto(&out.ObjectMeta)
	return &out
}

// DeepCopyObject implements runtime.Object.
func (l *StoreList) DeepCopyObject() runtime.Object {
	out := &StoreList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for _, s := range l.Items {
		out.Items = append(out.Items, *s.DeepCopyObject().(*Store))
	}
	return out
}
