package kinds

import (
	"context"
	"crypto/sha256"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/lru"

	"github.com/holdfast-etcd/holdfast/sim/internal/store"
)

type crd = *apiextensionsv1.CustomResourceDefinition

// Checking and compiling a CRD's CEL rules takes far longer than starting a
// cluster, and a test binary installs the same few CRDs in each of its
// clusters. So both results are kept, by digest, for the process.
var (
	validDefinitions    = lru.New(256)
	compiledDefinitions = lru.New(256)
)

func digest(d crd) [sha256.Size]byte {
	spec, err := d.Spec.Marshal()
	utilruntime.Must(err)
	return sha256.Sum256(append(spec, d.Name+d.Annotations[apiextensionsv1.KubeAPIApprovedAnnotation]...))
}

func definitionRules() rules[crd] {
	return rules[crd]{
		shortNames: []string{"crd", "crds"},
		generation: true,
		versioned:  true,
		defaults:   apiextensionsv1.SetObjectDefaults_CustomResourceDefinition,
		create:     establish,
		update: func(d, _ crd, subresource string) {
			if subresource == "" {
				d.Status = *d.Status.DeepCopy()
				establish(d)
			}
		},
		validate: validateDefinition,
		validateUpdate: func(d, old crd) field.ErrorList {
			var p problems
			p.immutable(specPath.Child("scope"), d.Spec.Scope, old.Spec.Scope)
			p.immutable(specPath.Child("names", "kind"), d.Spec.Names.Kind, old.Spec.Names.Kind)
			for i, stored := range d.Status.StoredVersions {
				if !slices.ContainsFunc(d.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == stored }) {
					p.invalid(field.NewPath("status", "storedVersions").Index(i), stored, "must appear in spec.versions")
				}
			}
			return p.list
		},
		adjust: func(r *Resource) { r.Deletion.Begin = func(obj store.Object) { terminate(obj.(crd)) } },
	}
}

// establish writes the status that a real server reaches shortly after a write.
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
	key := digest(d)
	if _, ok := validDefinitions.Get(key); ok {
		return nil
	}
	var internal apiextensions.CustomResourceDefinition
	if err := apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(d.DeepCopy(), &internal, nil); err != nil {
		return field.ErrorList{field.Invalid(specPath, field.OmitValueType{}, err.Error())}
	}
	errs := validation.ValidateCustomResourceDefinition(context.Background(), &internal)
	if len(errs) == 0 {
		validDefinitions.Add(key, struct{}{})
	}
	return errs
}
