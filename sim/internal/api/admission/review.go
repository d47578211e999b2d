package admission

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"reflect"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

const maxResponseBytes = 3 << 20

// describe builds the AdmissionRequest for req at the given API version, leaving out the old and new objects.
func describe(req *Request, version string) *admissionv1.AdmissionRequest {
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
		UserInfo: authenticationv1.UserInfo{Username: req.User.GetName(), Groups: req.User.GetGroups()},
	}
	if version != req.Resource.Version {
		described.Kind.Version, described.Resource.Version = version, version
	}
	return described
}

// call posts an AdmissionReview to a webhook. The timeout is not divided by the simulator's speed, since the webhook
// runs in real time.
func (c *Chain) call(ctx context.Context, h webhook, req *Request, version string) (*admissionv1.AdmissionResponse, error) {
	review := admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"},
		Request:  describe(req, version),
	}
	atVersion := func(obj store.Object) runtime.RawExtension {
		if obj == nil {
			return runtime.RawExtension{}
		}
		if other := c.catalog.Lookup(req.Resource.GroupResource().WithVersion(version)); other != nil && version != req.Resource.Version {
			obj = other.FromStorage(obj)
		}
		return runtime.RawExtension{Object: obj}
	}
	options := store.Copy(req.Options)
	options.GetObjectKind().SetGroupVersionKind(metav1.SchemeGroupVersion.WithKind(reflect.TypeOf(options).Elem().Name()))
	review.Request.Object, review.Request.OldObject, review.Request.Options.Object = atVersion(req.Object), atVersion(req.Old), options
	body, err := json.Marshal(review)
	if err != nil {
		return nil, err
	}

	ctx, cancel := context.WithTimeout(ctx, time.Duration(*h.TimeoutSeconds)*time.Second)
	defer cancel()
	if body, err = c.post(ctx, h, body); err != nil {
		return nil, fmt.Errorf("failed to call webhook: %w", err)
	}
	var answer admissionv1.AdmissionReview
	if err := json.Unmarshal(body, &answer); err != nil {
		return nil, fmt.Errorf("received invalid webhook response: %w", err)
	}
	if answer.Response == nil || answer.Response.UID != review.Request.UID {
		return nil, fmt.Errorf("received invalid webhook response: expected response.uid=%q", review.Request.UID)
	}
	return answer.Response, nil
}

func (c *Chain) post(ctx context.Context, h webhook, body []byte) ([]byte, error) {
	url := ptr.Deref(h.ClientConfig.URL, "")
	if s := h.ClientConfig.Service; s != nil {
		url = fmt.Sprintf("https://%s.%s.svc:%d%s", s.Name, s.Namespace, *s.Port, ptr.Deref(s.Path, ""))
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(h.ClientConfig.CABundle) {
		return nil, errors.New("clientConfig.caBundle holds no PEM certificate")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", runtime.ContentTypeJSON)
	transport := &http.Transport{DialContext: c.dial, TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("post to %s: %w", url, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("post to %s: %s", url, response.Status)
	}
	return io.ReadAll(io.LimitReader(response.Body, maxResponseBytes))
}

// dial connects to a webhook on the host's loopback or on the simulated network, and never to any other address.
func (c *Chain) dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if host == "localhost" || net.ParseIP(host).IsLoopback() {
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	return c.config.DialCluster(ctx, network, address)
}
