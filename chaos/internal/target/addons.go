package target

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/cert"
)

const (
	certManagerGroup = "cert-manager.io"
	monitoringGroup  = "monitoring.coreos.com"
)

// standInForAddOns does without the two add-ons that kubebuilder's manifests expect. In place of cert-manager, it makes
// the Secret of each Certificate, and gives its authority to the webhooks that ask for it. It leaves out the objects of
// the Prometheus Operator. Objects whose CRD is among the manifests stay.
func standInForAddOns(objects []*unstructured.Unstructured) (kept []*unstructured.Unstructured, notes []string, err error) {
	defined := map[string]bool{}
	for _, obj := range objects {
		if obj.GetKind() == "CustomResourceDefinition" {
			_, group, _ := strings.Cut(obj.GetName(), ".")
			defined[group] = true
		}
	}
	authorities := map[string]string{}
	for _, obj := range objects {
		switch group := obj.GroupVersionKind().Group; {
		case defined[group] || group != certManagerGroup && group != monitoringGroup:
			kept = append(kept, obj)
		case group == monitoringGroup:
			notes = append(notes, fmt.Sprintf("The %s %s is left out, since no Prometheus Operator runs.", obj.GetKind(), obj.GetName()))
		case obj.GetKind() == "Certificate":
			secret, authority, err := issue(obj)
			if err != nil {
				return nil, nil, fmt.Errorf("the Certificate %s: %w", obj.GetName(), err)
			}
			kept, authorities[obj.GetNamespace()+"/"+obj.GetName()] = append(kept, secret), authority
		}
	}
	for _, obj := range kept {
		if authority, ok := authorities[obj.GetAnnotations()[certManagerGroup+"/inject-ca-from"]]; ok {
			err = errors.Join(err, inject(obj, authority))
		}
	}
	return kept, notes, err
}

// issue returns the Secret of a Certificate, and its authority in base64.
func issue(certificate *unstructured.Unstructured) (secret *unstructured.Unstructured, authority string, err error) {
	name, _, nameErr := unstructured.NestedString(certificate.Object, "spec", "secretName")
	common, _, commonErr := unstructured.NestedString(certificate.Object, "spec", "commonName")
	hosts, _, hostsErr := unstructured.NestedStringSlice(certificate.Object, "spec", "dnsNames")
	chain, key, err := cert.GenerateSelfSignedCertKey(cmp.Or(common, "localhost"), nil, hosts)
	authority = base64.StdEncoding.EncodeToString(chain)
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/tls",
		"metadata": map[string]any{"namespace": certificate.GetNamespace(), "name": name},
		"data":     map[string]any{"ca.crt": authority, "tls.crt": authority, "tls.key": base64.StdEncoding.EncodeToString(key)},
	}}, authority, errors.Join(nameErr, commonErr, hostsErr, err)
}

// inject sets the caBundle of each webhook of a webhook configuration or a CRD.
func inject(obj *unstructured.Unstructured, authority string) (err error) {
	webhooks, _ := obj.Object["webhooks"].([]any)
	conversion, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "spec", "conversion", "webhook")
	for _, entry := range append(webhooks[:len(webhooks):len(webhooks)], conversion) {
		if webhook, ok := entry.(map[string]any); ok {
			err = errors.Join(err, unstructured.SetNestedField(webhook, authority, "clientConfig", "caBundle"))
		}
	}
	return err
}
