package check

import (
	"math"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	netutils "k8s.io/utils/net"
)

// These are the formats that many API groups share.
var (
	NonNegative = Between(0, math.MaxInt64)
	Positive    = Between(1, math.MaxInt64)
	Port        = Between(1, math.MaxUint16)

	DNSLabel      = Text(validation.IsDNS1123Label)
	DNS1035Label  = Text(validation.IsDNS1035Label)
	DNSSubdomain  = Text(validation.IsDNS1123Subdomain)
	QualifiedName = Text(content.IsLabelKey)
	LabelValue    = Text(content.IsLabelValue)
	PathSegment   = Text(content.IsPathSegmentName)
	PortName      = Text(validation.IsValidPortName)
	ConfigKey     = Text(validation.IsConfigMapKey)
	NotEmpty      = Matches(func(s string) bool { return s != "" }, "must not be empty")
	Protocol      = OneOf("SCTP", "TCP", "UDP")
	// HostName is a DNS name that is not an address.
	HostName = All(DNSSubdomain, Matches(func(s string) bool { return netutils.ParseIPSloppy(s) == nil }, "must be a DNS name, not an IP address"))
	// DriverName is the name of a CSI driver.
	DriverName = All(MaxLength(63), Text(func(s string) []string { return validation.IsDNS1123Subdomain(strings.ToLower(s)) }))

	IP = each(func(f Field, v reflect.Value) {
		f.Add(validation.IsValidIPForLegacyField(f.Path, v.String(), false, nil)...)
	})
	CIDR = each(func(f Field, v reflect.Value) {
		f.Add(validation.IsValidCIDRForLegacyField(f.Path, v.String(), false, nil)...)
	})
	DomainPrefixedPath = each(func(f Field, v reflect.Value) { f.Add(validation.IsDomainPrefixedPath(f.Path, v.String())...) })
	// RoutableIP is an address that a Service may lead to.
	RoutableIP = Matches(func(s string) bool {
		ip := netutils.ParseIPSloppy(s)
		return ip != nil && !ip.IsUnspecified() && !ip.IsLoopback() && !ip.IsLinkLocalUnicast() && !ip.IsLinkLocalMulticast()
	}, "must be a valid IP address, and neither unspecified, loopback nor link-local")

	NoBacksteps  = Matches(func(s string) bool { return !slices.Contains(strings.Split(s, "/"), "..") }, "must not contain '..'")
	AbsolutePath = Matches(path.IsAbs, "must be an absolute path")
	// LocalPath is a path that stays inside its volume.
	LocalPath = All(Matches(func(s string) bool { return !path.IsAbs(s) }, "must be a relative path"), NoBacksteps)

	Labels      = Of(func(f Field, m map[string]string) { f.Add(metavalidation.ValidateLabels(m, f.Path)...) })
	Annotations = Of(func(f Field, m map[string]string) { f.Add(apivalidation.ValidateAnnotations(m, f.Path)...) })
	Conditions  = Of(func(f Field, c []metav1.Condition) { f.Add(metavalidation.ValidateConditions(c, f.Path)...) })

	Amount = Of(func(f Field, q resource.Quantity) {
		f.Want(q.Sign() >= 0, q.String(), "must be greater than or equal to 0")
	})

	PortOrName     = numberOrText(Port, PortName)
	CountOrPercent = numberOrText(NonNegative, Text(validation.IsValidPercent))
	// Share is a count, or a percentage of at most 100.
	Share = All(CountOrPercent, Of(func(f Field, v intstr.IntOrString) {
		percent, _ := strconv.Atoi(strings.TrimSuffix(v.StrVal, "%")) // CountOrPercent reports a text that is no percentage.
		f.Want(percent <= 100, v, "must not be greater than 100%")
	}))
)

func numberOrText(number, text Rule) Rule {
	return Of(func(f Field, v intstr.IntOrString) {
		if v.Type == intstr.Int {
			f.Is(v.IntVal, number)
		} else {
			f.Is(&v.StrVal, text)
		}
	})
}

// Selectors is the entry for label selectors, which apimachinery validates.
var Selectors = Type[metav1.LabelSelector]{Check: func(f Field, s *metav1.LabelSelector) {
	f.Add(metavalidation.ValidateLabelSelector(s, metavalidation.LabelSelectorValidationOptions{}, f.Path)...)
}}
