package admission

import (
	"context"
	"fmt"
	"reflect"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// UserInfo returns a user as the API shows one.
func UserInfo(who user.Info) authenticationv1.UserInfo {
	info := authenticationv1.UserInfo{Username: who.GetName(), UID: who.GetUID(), Groups: who.GetGroups(), Extra: map[string]authenticationv1.ExtraValue{}}
	for key, values := range who.GetExtra() {
		info.Extra[key] = values
	}
	return info
}

// describe builds the AdmissionRequest for req at the given API version, leaving out the old and new objects.
func describe(req *Request, version schema.GroupVersion) *admissionv1.AdmissionRequest {
	subject := req.Object
	if subject == nil {
		subject = req.Old
	}
	kind := metav1.GroupVersionKind(subject.GetObjectKind().GroupVersionKind())
	resource := metav1.GroupVersionResource(req.Resource.GroupVersionResource)
	described := &admissionv1.AdmissionRequest{
		UID: uuid.NewUUID(), Operation: req.Operation, Namespace: req.Namespace, Name: req.Name, DryRun: new(req.DryRun),
		Kind: kind, Resource: resource, SubResource: req.Subresource,
		RequestKind: &kind, RequestResource: &resource, RequestSubResource: req.Subresource,
		UserInfo: UserInfo(req.User),
	}
	if version != req.Resource.GroupVersion() {
		described.Kind.Version, described.Resource.Version = version.Version, version.Version
	}
	return described
}

// call posts an AdmissionReview to a webhook. The timeout is not divided by the simulator's speed, since the webhook
// runs in real time.
func (c *Chain) call(ctx context.Context, h hook, req *Request, version schema.GroupVersion) (*admissionv1.AdmissionResponse, error) {
	review := admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"},
		Request:  describe(req, version),
	}
	for into, obj := range map[*runtime.RawExtension]store.Object{&review.Request.Object: req.Object, &review.Request.OldObject: req.Old} {
		var err error
		if obj != nil && obj.GetObjectKind().GroupVersionKind() == req.Resource.GroupVersionKind() {
			obj, err = req.Resource.Convert(obj, version)
		}
		if into.Object = obj; err != nil {
			return nil, err
		}
	}
	options := store.Copy(req.Options)
	options.GetObjectKind().SetGroupVersionKind(metav1.SchemeGroupVersion.WithKind(reflect.TypeOf(options).Elem().Name()))
	review.Request.Options.Object = options

	ctx, cancel := context.WithTimeout(ctx, time.Duration(*h.TimeoutSeconds)*time.Second)
	defer cancel()
	var answer admissionv1.AdmissionReview
	if err := c.config.Webhooks.Post(ctx, h.ClientConfig, review, &answer); err != nil {
		return nil, fmt.Errorf("failed to call webhook: %w", err)
	}
	if answer.Response == nil || answer.Response.UID != review.Request.UID {
		return nil, fmt.Errorf("received invalid webhook response: expected response.uid=%q", review.Request.UID)
	}
	return answer.Response, nil
}
