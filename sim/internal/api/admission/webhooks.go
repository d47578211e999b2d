package admission

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	admissionv1 "k8s.io/api/admission/v1"
	registration "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// hook stands for a mutating or a validating webhook, since the fields of the second are a subset of those of the
// first.
type hook = registration.MutatingWebhook

func (c *Chain) callMutatingWebhooks(ctx context.Context, req *Request) error {
	// again collects the webhooks that asked to be reinvoked, and after whose call the object has changed.
	var again []hook
	var waiting []hook
	for _, configuration := range store.All[*registration.MutatingWebhookConfiguration](c.store, registration.Resource("mutatingwebhookconfigurations"), "") {
		for _, h := range configuration.Webhooks {
			changed, err := c.mutateBy(ctx, h, req)
			if err != nil {
				return err
			}
			if changed {
				again, waiting = append(again, waiting...), nil
			}
			if *h.ReinvocationPolicy == registration.IfNeededReinvocationPolicy {
				waiting = append(waiting, h)
			}
		}
	}
	for _, h := range again {
		if _, err := c.mutateBy(ctx, h, req); err != nil {
			return err
		}
	}
	return nil
}

func (c *Chain) mutateBy(ctx context.Context, h hook, req *Request) (changed bool, err error) {
	response, version, err := c.admitBy(ctx, h, req)
	// A patch is applied only to an object that will be stored, and not to a Binding or an Eviction.
	if err != nil || response == nil || len(response.Patch) == 0 || req.Object == nil ||
		req.Object.GetObjectKind().GroupVersionKind() != req.Resource.GroupVersionKind() {
		return false, err
	}
	patched, err := applyPatch(req, version, response.Patch)
	if err != nil {
		return false, apierrors.NewInternalError(fmt.Errorf("admission webhook %q returned a patch that cannot be applied: %w", h.Name, err))
	}
	req.Object = patched
	return true, nil
}

// applyPatch patches the object at the version that the webhook was shown.
func applyPatch(req *Request, version schema.GroupVersion, patch []byte) (store.Object, error) {
	operations, err := jsonpatch.DecodePatch(patch)
	if err != nil {
		return nil, err
	}
	shown, err := req.Resource.Convert(req.Object, version)
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(shown)
	if err != nil {
		return nil, err
	}
	if data, err = operations.Apply(data); err != nil {
		return nil, err
	}
	obj := reflect.New(reflect.TypeOf(shown).Elem()).Interface().(store.Object)
	if err := utiljson.Unmarshal(data, obj); err != nil {
		return nil, err
	}
	if obj, err = req.Resource.Convert(obj, req.Resource.GroupVersion()); err != nil {
		return nil, err
	}
	_, err = req.Resource.Normalize(obj)
	return obj, err
}

func (c *Chain) callValidatingWebhooks(ctx context.Context, req *Request) error {
	for _, configuration := range store.All[*registration.ValidatingWebhookConfiguration](c.store, registration.Resource("validatingwebhookconfigurations"), "") {
		for _, h := range configuration.Webhooks {
			if _, _, err := c.admitBy(ctx, hook{
				Name: h.Name, ClientConfig: h.ClientConfig, Rules: h.Rules, FailurePolicy: h.FailurePolicy, MatchPolicy: h.MatchPolicy,
				NamespaceSelector: h.NamespaceSelector, ObjectSelector: h.ObjectSelector, MatchConditions: h.MatchConditions,
				TimeoutSeconds: h.TimeoutSeconds,
			}, req); err != nil {
				return err
			}
		}
	}
	return nil
}

// admitBy calls a webhook, and returns its response, if it allows the request, and the version that it was shown. It
// returns neither a response nor an error if the webhook does not apply, or fails under the failure policy Ignore.
func (c *Chain) admitBy(ctx context.Context, h hook, req *Request) (*admissionv1.AdmissionResponse, schema.GroupVersion, error) {
	if c.config.SkipsWebhooks != nil && c.config.SkipsWebhooks(req.User.GetName()) {
		return nil, schema.GroupVersion{}, nil
	}
	matched, applies, err := c.webhookApplies(ctx, h, req)
	version := schema.GroupVersion{Group: req.Resource.Group, Version: matched}
	var response *admissionv1.AdmissionResponse
	if applies {
		response, err = c.call(ctx, h, req, version)
	}
	if err != nil && *h.FailurePolicy == registration.Fail {
		return nil, version, apierrors.NewInternalError(fmt.Errorf("failed calling webhook %q: %w", h.Name, err))
	}
	if response == nil {
		return nil, version, nil
	}
	for _, message := range response.Warnings {
		warning.AddWarning(ctx, "", message)
	}
	if response.Allowed {
		return response, version, nil
	}
	status := ptr.Deref(response.Result, metav1.Status{})
	status.Code = max(status.Code, http.StatusBadRequest)
	status.Message = fmt.Sprintf("admission webhook %q denied the request: %s", h.Name, cmp.Or(status.Message, string(status.Reason), "no explanation"))
	return nil, version, &apierrors.StatusError{ErrStatus: status}
}

func (c *Chain) webhookApplies(ctx context.Context, h hook, req *Request) (version string, applies bool, err error) {
	if exempt(req) || !c.selectorsMatch(h.NamespaceSelector, h.ObjectSelector, req) {
		return "", false, nil
	}
	for _, rule := range h.Rules {
		if matched, ok := c.ruleMatches(rule, h.MatchPolicy, req); ok && version != req.Resource.Version {
			version, applies = matched, true
		}
	}
	if !applies || len(h.MatchConditions) == 0 {
		return version, applies, nil
	}
	s, err := c.newScope(req)
	if err != nil {
		return "", false, err
	}
	applies, err = s.holds(ctx, h.MatchConditions)
	return version, applies, err
}
