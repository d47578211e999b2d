package custom

import (
	"context"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/lru"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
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
		Defaults:       apiextensionsv1.SetObjectDefaults_CustomResourceDefinition,
		Create:         establish,
		Update: func(d, _ crd, subresource string) {
			if subresource == "" {
				d.Status = *d.Status.DeepCopy()
				establish(d)
			}
		},
		Validate: validateDefinition,
		ValidateUpdate: func(d, old crd) field.ErrorList {
			var p rules.Problems
			p.Immutable(rules.Spec.Child("scope"), d.Spec.Scope, old.Spec.Scope)
			p.Immutable(rules.Spec.Child("names", "kind"), d.Spec.Names.Kind, old.Spec.Names.Kind)
			for i, stored := range d.Status.StoredVersions {
				if !slices.ContainsFunc(d.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == stored }) {
					p.Invalid(field.NewPath("status", "storedVersions").Index(i), stored, "must appear in spec.versions")
				}
			}
			return p.List
		},
		Adjust: func(r *kinds.Resource) { r.Deletion.Begin = func(obj store.Object) { terminate(obj.(crd)) } },
	}
}

// establish gives a CRD the status that a real API server reaches shortly after a write.
func establish(d crd) {
	d.Status.AcceptedNames = d.Spec.Names
	if stored, err := apihelpers.GetCRDStorageVersion(d); err == nil && !slices.Contains(d.Status.StoredVersions, stored) {
		d.Status.StoredVersions = append(d.Status.StoredVersions, stored)
	}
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
			Type: condition, Status: apiextensionsv1.ConditionTrue, Reason: reason, Message: message, LastTransitionTime: metav1.Now(),
		})
	}
}

func validateDefinition(d crd) field.ErrorList {
	key := kinds.Digest(d)
	if _, ok := validDefinitions.Get(key); ok {
		return nil
	}
	var internal apiextensions.CustomResourceDefinition
	if err := apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(d.DeepCopy(), &internal, nil); err != nil {
		return field.ErrorList{field.Invalid(rules.Spec, field.OmitValueType{}, err.Error())}
	}
	errs := validation.ValidateCustomResourceDefinition(context.Background(), &internal)
	if len(errs) == 0 {
		validDefinitions.Add(key, struct{}{})
	}
	return errs
}
