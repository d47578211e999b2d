package builtin

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math"
	"slices"
	"strings"

	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

type signingRequest = *certificatesv1.CertificateSigningRequest

func certificatesGroup() rules.Group {
	return rules.Group{
		Kinds: rules.Kinds{"certificatesigningrequests.certificates.k8s.io": rules.Kind[signingRequest]{
			ShortNames: []string{"csr"},
			StoredOnly: true,
			Name:       rules.AnyName,
			Update:     updateSigningRequest,
			ValidateUpdate: func(f check.Field, r, old signingRequest) {
				f.At("status").Walk(&r.Status)
				checkDecisions(f, r, old)
			},
			ValidateStatus: func(f check.Field, r, old signingRequest) {
				checkDecisions(f, r, old)
				for _, c := range r.Status.Conditions {
					f.At("status.conditions").Forbid(decision(c) && findCondition(old, c.Type) < 0, fmt.Sprintf("updates may not add a condition of type %q", c.Type))
				}
			},
			Fields: func(r signingRequest) fields.Set { return fields.Set{"spec.signerName": r.Spec.SignerName} },
			Adjust: func(r *kinds.Resource) { r.Subresources = append(r.Subresources, "approval") },
		}},
		Types: []check.Entry{
			check.Type[certificatesv1.CertificateSigningRequestSpec]{
				Fields: check.Fields{
					"request": check.Of(checkSigningRequest), "signerName": signerName.Required(), "expirationSeconds": check.Between(600, math.MaxInt64),
					"usages": check.OneOf("signing", "digital signature", "content commitment", "key encipherment", "key agreement", "data encipherment",
						"cert sign", "crl sign", "encipher only", "decipher only", "any", "server auth", "client auth", "code signing", "email protection",
						"s/mime", "ipsec end system", "ipsec tunnel", "ipsec user", "timestamping", "ocsp signing", "microsoft sgc", "netscape sgc").Required(),
				},
				Check: func(f check.Field, s *certificatesv1.CertificateSigningRequestSpec) {
					check.Distinct(f.At("usages"), s.Usages)
				},
			},
			check.Type[certificatesv1.CertificateSigningRequestCondition]{
				Fields: check.Fields{"type": check.Required, "status": check.OneOf("True", "False", "Unknown").Required()},
				Check: func(f check.Field, c *certificatesv1.CertificateSigningRequestCondition) {
					if decision(*c) || c.Type == certificatesv1.CertificateFailed {
						f.At("status").Is(c.Status, check.OneOf("True"))
					}
				},
			},
		},
	}
}

var signerName = check.Matches(func(name string) bool {
	domain, path, _ := strings.Cut(name, "/")
	return strings.Contains(domain, ".") && len(validation.IsDNS1123Subdomain(domain))+len(validation.IsDNS1123Subdomain(path)) == 0
}, "must be a fully qualified domain and path of the form 'example.com/signer-name'")

func checkSigningRequest(f check.Field, encoded []byte) {
	block, _ := pem.Decode(encoded)
	if block == nil || block.Type != "CERTIFICATE REQUEST" {
		f.Invalid(encoded, "PEM block type must be CERTIFICATE REQUEST")
		return
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	if err == nil {
		err = request.CheckSignature()
	}
	if err != nil {
		f.Invalid(encoded, err.Error())
	}
}

func decision(c certificatesv1.CertificateSigningRequestCondition) bool {
	return c.Type == certificatesv1.CertificateApproved || c.Type == certificatesv1.CertificateDenied
}

func findCondition(r signingRequest, kind certificatesv1.RequestConditionType) int {
	return slices.IndexFunc(r.Status.Conditions, func(c certificatesv1.CertificateSigningRequestCondition) bool { return c.Type == kind })
}

// updateSigningRequest keeps the spec, and lets only the approval subresource change an approval or a denial.
func updateSigningRequest(r, old signingRequest, subresource string) {
	r.Spec = old.Spec
	switch conditions := &r.Status.Conditions; subresource {
	case "approval":
		r.Status.Certificate = old.Status.Certificate
	case "status":
		for i, c := range *conditions {
			if earlier := findCondition(old, c.Type); decision(c) && earlier >= 0 {
				(*conditions)[i] = old.Status.Conditions[earlier]
			}
		}
	}
	for i := range r.Status.Conditions {
		check.Default(&r.Status.Conditions[i].LastUpdateTime, metav1.Now())
		check.Default(&r.Status.Conditions[i].LastTransitionTime, metav1.Now())
	}
}

func checkDecisions(f check.Field, r, old signingRequest) {
	seen := sets.New[string]()
	for i, c := range r.Status.Conditions {
		f.At("status.conditions").Index(i).At("type").Unique(string(c.Type), seen)
	}
	f.At("status.conditions").Want(!seen.HasAll("Approved", "Denied"), "", "Approved and Denied conditions are mutually exclusive")
	for _, c := range old.Status.Conditions {
		f.At("status.conditions").Forbid(decision(c) && !seen.Has(string(c.Type)), fmt.Sprintf("updates may not remove a condition of type %q", c.Type))
	}
}
