package custom

import (
	"context"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/lru"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

type crd = *apiextensionsv1.CustomResourceDefinition

// Checking and compiling a CRD's CEL rules takes far longer than starting the simulator, and a test binary installs the
// same few CRDs in each simulator. So both results are cached for the life of the process, keyed by a hash of the CRD.
var (
	validDefinitions    = lru.New(256)
	compiledDefinitions = lru.New(256)
)

// DefinitionRules returns the rules of the CustomResourceDefinition kind itself.
func DefinitionRules() rules.Kind[crd] {
	return rules.Kind[crd]{
		ShortNames:     []string{"crd", "crds"},
		Generation:     true,
		RequireVersion: true,
		AnyFinalizer:   true,
		Create:         noteStorageVersion,
		Update: func(d, _ crd, subresource string) {
			if subresource == "" {
				d.Status = *d.Status.DeepCopy()
				noteStorageVersion(d)
			}
		},
		ValidateCreate: func(f check.Field, d crd) { f.Add(validateDefinition(d)...) },
		ValidateUpdate: func(f check.Field, d, old crd) {
			if kinds.Digest(d) != kinds.Digest(old) {
				f.Add(validation.ValidateCustomResourceDefinitionUpdate(context.Background(), internal(d), internal(old))...)
			}
		},
		ValidateStatus: func(f check.Field, d, old crd) {
			f.Add(validation.ValidateUpdateCustomResourceDefinitionStatus(context.Background(), internal(d), internal(old))...)
		},
		Adjust: func(r *kinds.Resource) {
			r.Establish = func(obj store.Object) { establish(obj.(crd)) }
			r.Deletion.Begin = func(obj store.Object) { terminate(obj.(crd)) }
		},
	}
}

func noteStorageVersion(d crd) {
	if stored, err := apihelpers.GetCRDStorageVersion(d); err == nil && !slices.Contains(d.Status.StoredVersions, stored) {
		d.Status.StoredVersions = append(d.Status.StoredVersions, stored)
	}
}

// establish gives a CRD the status that a real API server reaches shortly after a write.
func establish(d crd) {
	d.Status.AcceptedNames = d.Spec.Names
	setCondition(d, apiextensionsv1.NamesAccepted, "NoConflicts", "no conflicts found")
	setCondition(d, apiextensionsv1.Established, "InitialNamesAccepted", "the initial names have been accepted")
}

func terminate(d crd) {
	if !slices.Contains(d.Finalizers, apiextensionsv1.CustomResourceCleanupFinalizer) {
		d.Finalizers = append(d.Finalizers, apiextensionsv1.CustomResourceCleanupFinalizer)
	}
	setCondition(d, apiextensionsv1.Terminating, "InstanceDeletionInProgress", "CustomResource deletion is in progress")
}

func setCondition(d crd, condition apiextensionsv1.CustomResourceDefinitionConditionType, reason, message string) {
	if !apihelpers.IsCRDConditionTrue(d, condition) {
		apihelpers.SetCRDCondition(d, apiextensionsv1.CustomResourceDefinitionCondition{
			Type: condition, Status: apiextensionsv1.ConditionTrue, Reason: reason, Message: message, LastTransitionTime: metav1.Now().Rfc3339Copy(),
		})
	}
}

func validateDefinition(d crd) field.ErrorList {
	key := kinds.Digest(d)
	if _, ok := validDefinitions.Get(key); ok {
		return nil
	}
	errs := validation.ValidateCustomResourceDefinition(context.Background(), internal(d))
	if len(errs) == 0 {
		validDefinitions.Add(key, struct{}{})
	}
	return errs
}

// internal converts a CRD to the type that apiextensions-apiserver validates. That fails only for a default, an example
// or an enum that is not JSON, which cannot have been decoded.
func internal(d crd) *apiextensions.CustomResourceDefinition {
	var converted apiextensions.CustomResourceDefinition
	utilruntime.Must(apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(d.DeepCopy(), &converted, nil))
	return &converted
}
