package convert

import (
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/config"
)

var namePattern = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$`)

// crdSchema returns the CRD's OpenAPI schema, which checks types, lengths and required fields. The CRD's CEL rules are
// checked where the old fields are read.
var crdSchema = sync.OnceValues(func() (*spec.Schema, error) {
	var crd struct {
		Spec struct {
			Versions []struct {
				Schema struct{ OpenAPIV3Schema spec.Schema }
			}
		}
	}
	content, err := fs.ReadFile(config.Files(), "crd/etcd.holdfast.dev_etcdclusters.yaml")
	if err := errors.Join(err, yaml.Unmarshal(content, &crd)); err != nil {
		return nil, err
	}
	return &crd.Spec.Versions[0].Schema.OpenAPIV3Schema, nil
})

// validate records an error for anything in the result that the API server would refuse.
func (c *conversion) validate() {
	meta := c.out.ObjectMeta
	if !namePattern.MatchString(meta.Name) {
		c.fail("metadata.name", "%q cannot name Services, pods and claims: use 1 to 40 lower-case letters, digits and hyphens, starting with a letter", clip(meta.Name))
	}
	if problems := validation.IsDNS1123Label(meta.Namespace); meta.Namespace != "" && len(problems) > 0 {
		c.fail("metadata.namespace", "%s", problems[0])
	}
	c.checkMetadata("metadata", meta)
	if s := c.out.Spec; s.Size != nil && *s.Size == 0 && s.Storage == nil {
		c.fail("spec.size", "is 0, which Holdfast takes for a pause, and a cluster without storage cannot pause")
	}
	schema, err := crdSchema()
	document, documentErr := asDocument(c.out)
	if err := errors.Join(err, documentErr); err != nil {
		c.errs = append(c.errs, err)
		return
	}
	var problems []string
	for _, err := range validate.NewSchemaValidator(schema, nil, "", strfmt.Default).Validate(document).Errors {
		problems = append(problems, printable(strings.Replace(err.Error(), " in body", "", 1)))
	}
	for _, problem := range slices.Sorted(slices.Values(problems)) {
		c.fail("the converted cluster would be refused", "%s", problem)
	}
}

func (c *conversion) checkMetadata(path string, meta metav1.ObjectMeta) {
	at := field.NewPath(path)
	problems := append(metavalidation.ValidateLabels(meta.Labels, at.Child("labels")), apivalidation.ValidateAnnotations(meta.Annotations, at.Child("annotations"))...)
	slices.SortFunc(problems, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	for _, p := range problems {
		c.fail(p.Field, "%s %s", describe(p.BadValue), p.Detail)
	}
}

// asDocument returns a cluster as a person would write it, with no status and no nulls.
func asDocument(c *v1alpha1.EtcdCluster) (map[string]any, error) {
	document, err := runtime.DefaultUnstructuredConverter.ToUnstructured(c)
	delete(document, "status")
	dropNulls(document)
	return document, err
}

func dropNulls(value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			if dropNulls(member); member == nil {
				delete(value, key)
			}
		}
	case []any:
		for _, item := range value {
			dropNulls(item)
		}
	}
}
