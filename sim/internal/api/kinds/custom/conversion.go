package custom

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/webhook"
)

// conversionTimeout is a real API server's. It is not divided by the simulator's speed, since a webhook runs in real
// time.
const conversionTimeout = 30 * time.Second

// converter returns the function that takes an object of any version of a CRD to the version of a schema.
func converter(d crd, to *customSchema, client webhook.Client) func(store.Object) (store.Object, error) {
	return func(obj store.Object) (store.Object, error) {
		// The field manager also converts empty objects, of which a webhook can make nothing.
		from := obj.GetObjectKind().GroupVersionKind()
		if from == to.kind || d.Spec.Conversion.Strategy != apiextensionsv1.WebhookConverter || len(obj.(*unstructured.Unstructured).Object) <= 2 {
			return to.adopt(obj), nil
		}
		converted, err := convertByWebhook(client, d.Spec.Conversion.Webhook.ClientConfig, obj, to.kind)
		if err != nil {
			return nil, fmt.Errorf("conversion webhook for %v failed: %w", from, err)
		}
		return to.adopt(converted), nil
	}
}

func convertByWebhook(client webhook.Client, at *apiextensionsv1.WebhookClientConfig, obj store.Object, kind schema.GroupVersionKind) (store.Object, error) {
	ctx, cancel := context.WithTimeout(context.Background(), conversionTimeout)
	defer cancel()
	review := apiextensionsv1.ConversionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "ConversionReview"},
		Request:  &apiextensionsv1.ConversionRequest{UID: uuid.NewUUID(), DesiredAPIVersion: kind.GroupVersion().String(), Objects: []runtime.RawExtension{{Object: obj}}},
	}
	var answer apiextensionsv1.ConversionReview
	target := registration.WebhookClientConfig{URL: at.URL, Service: (*registration.ServiceReference)(at.Service), CABundle: at.CABundle}
	switch err := client.Post(ctx, target, review, &answer); {
	case err != nil:
		return nil, err
	case answer.Response == nil || answer.Response.UID != review.Request.UID:
		return nil, fmt.Errorf("expected response.uid=%q", review.Request.UID)
	case answer.Response.Result.Status != metav1.StatusSuccess:
		return nil, errors.New(cmp.Or(answer.Response.Result.Message, "response.result.status was not 'Success'"))
	case len(answer.Response.ConvertedObjects) != 1:
		return nil, fmt.Errorf("returned %d objects, expected 1", len(answer.Response.ConvertedObjects))
	}
	converted := &unstructured.Unstructured{}
	if err := converted.UnmarshalJSON(answer.Response.ConvertedObjects[0].Raw); err != nil {
		return nil, err
	}
	if converted.GroupVersionKind() != kind || store.KeyOf(converted) != store.KeyOf(obj) || converted.GetUID() != obj.GetUID() {
		return nil, fmt.Errorf("returned %v %s, expected %v %s with the same UID", converted.GroupVersionKind(), converted.GetName(), kind, obj.GetName())
	}
	// Of the metadata, a webhook may change only the labels and the annotations.
	labels, annotations := converted.GetLabels(), converted.GetAnnotations()
	converted.Object["metadata"] = runtime.DeepCopyJSONValue(obj.(*unstructured.Unstructured).Object["metadata"])
	converted.SetLabels(labels)
	converted.SetAnnotations(annotations)
	return converted, nil
}
