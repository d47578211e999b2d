package apiserver

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"reflect"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	listvalidation "k8s.io/apimachinery/pkg/apis/meta/internalversion/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/endpoints/handlers/negotiation"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/registry"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// maxBodyBytes is the largest request body that is accepted, as on a real API server.
const maxBodyBytes = 3 << 20

// action decodes the request into the Action that client-go's fake clientset would record for it.
func (c *call) action() (clienttesting.Action, error) {
	t := c.target
	base := clienttesting.ActionImpl{Verb: c.info.Verb, Resource: t.Resource.GroupVersionResource, Namespace: t.Namespace, Subresource: t.Subresource}
	if c.streams() {
		base.Verb = "get"
	}
	var err error
	switch base.Verb {
	case "list":
		a := clienttesting.ListActionImpl{ActionImpl: base, Kind: t.Resource.GroupVersionKind()}
		a.ListOptions, a.ListRestrictions, err = c.listOptions()
		return a, err
	case "watch":
		options, only, err := c.listOptions()
		restrictions := clienttesting.WatchRestrictions{Labels: only.Labels, Fields: only.Fields, ResourceVersion: options.ResourceVersion}
		return clienttesting.WatchActionImpl{ActionImpl: base, ListOptions: options, WatchRestrictions: restrictions}, err
	case "create":
		a := clienttesting.CreateActionImpl{ActionImpl: base, Name: t.Name}
		if err := readOptions(c, &a.CreateOptions, validation.ValidateCreateOptions); err != nil {
			return nil, err
		}
		a.CreateOptions.FieldManager = c.manager(a.CreateOptions.FieldManager)
		a.Object, err = c.readObject(a.CreateOptions.FieldValidation)
		return a, err
	case "update":
		a := clienttesting.UpdateActionImpl{ActionImpl: base}
		if err := readOptions(c, &a.UpdateOptions, validation.ValidateUpdateOptions); err != nil {
			return nil, err
		}
		a.UpdateOptions.FieldManager = c.manager(a.UpdateOptions.FieldManager)
		a.Object, err = c.readObject(a.UpdateOptions.FieldValidation)
		return a, err
	case "patch":
		a := clienttesting.PatchActionImpl{ActionImpl: base, Name: t.Name, PatchType: types.PatchType(c.contentType())}
		validate := func(o *metav1.PatchOptions) field.ErrorList { return validation.ValidatePatchOptions(o, a.PatchType) }
		if err := readOptions(c, &a.PatchOptions, validate); err != nil {
			return nil, err
		}
		a.PatchOptions.FieldManager = c.manager(a.PatchOptions.FieldManager)
		a.Patch, err = c.readBody()
		return a, err
	case "delete":
		a := clienttesting.DeleteActionImpl{ActionImpl: base, Name: t.Name}
		a.DeleteOptions, err = c.deleteOptions()
		return a, err
	case "deletecollection":
		base.Verb = "delete-collection"
		a := clienttesting.DeleteCollectionActionImpl{ActionImpl: base}
		if a.ListOptions, a.ListRestrictions, err = c.listOptions(); err == nil {
			a.DeleteOptions, err = c.deleteOptions()
		}
		return a, err
	default:
		return clienttesting.GetActionImpl{ActionImpl: base, Name: t.Name}, nil
	}
}

// manager returns the field manager of a write: the one given, or else the product name in the client's user agent.
func (c *call) manager(given string) string {
	product, _, _ := strings.Cut(c.r.UserAgent(), "/")
	return cmp.Or(given, product[:min(len(product), validation.FieldManagerMaxLength)])
}

func readOptions[T runtime.Object](c *call, into T, validate func(T) field.ErrorList) error {
	if query := c.r.URL.Query(); len(query) > 0 {
		if err := kinds.Scheme().Convert(&query, into, nil); err != nil {
			return apierrors.NewBadRequest(err.Error())
		}
	}
	if errs := validate(into); len(errs) > 0 {
		return apierrors.NewInvalid(schema.GroupKind{Group: metav1.GroupName, Kind: reflect.TypeOf(into).Elem().Name()}, "", errs)
	}
	return nil
}

func (c *call) listOptions() (metav1.ListOptions, clienttesting.ListRestrictions, error) {
	var options metav1.ListOptions
	var parsed internalversion.ListOptions
	var unparsable error
	err := readOptions(c, &options, func(o *metav1.ListOptions) field.ErrorList {
		unparsable = internalversion.Convert_v1_ListOptions_To_internalversion_ListOptions(o, &parsed, nil)
		if unparsable != nil {
			return nil
		}
		return listvalidation.ValidateListOptions(&parsed, true)
	})
	if unparsable != nil {
		err = apierrors.NewBadRequest(unparsable.Error())
	}
	return options, clienttesting.ListRestrictions{Labels: parsed.LabelSelector, Fields: parsed.FieldSelector}, err
}

// deleteOptions reads the options of a deletion from the body or, if that is empty, from the query.
func (c *call) deleteOptions() (metav1.DeleteOptions, error) {
	var options metav1.DeleteOptions
	body, err := c.readBody()
	switch {
	case err != nil:
		return options, err
	case len(body) == 0:
		err = readOptions(c, &options, validation.ValidateDeleteOptions)
		return options, err
	case c.contentType() == runtime.ContentTypeProtobuf:
		err = unmarshalProtobuf(body, &options)
	default:
		err = yaml.Unmarshal(body, &options)
	}
	if err != nil {
		return options, apierrors.NewBadRequest("the delete options cannot be read: " + err.Error())
	}
	return options, nil
}

func (c *call) contentType() string {
	mediaType, _, _ := mime.ParseMediaType(cmp.Or(c.r.Header.Get("Content-Type"), runtime.ContentTypeJSON))
	return mediaType
}

func (c *call) readBody() ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, maxBodyBytes))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("limit is %d", maxBodyBytes))
	}
	return body, err
}

func (c *call) readObject(fieldValidation string) (store.Object, error) {
	body, err := c.readBody()
	if err != nil {
		return nil, err
	}
	ctx := c.r.Context()
	switch contentType := c.contentType(); {
	case contentType == runtime.ContentTypeJSON:
	case contentType == runtime.ContentTypeYAML:
		if body, err = yaml.YAMLToJSON(body); err != nil {
			return nil, apierrors.NewBadRequest(err.Error())
		}
	case contentType == runtime.ContentTypeProtobuf && (!c.target.Resource.Custom || c.target.Subresource == "scale"):
		obj := c.target.NewBody()
		if err := unmarshalProtobuf(body, obj); err != nil {
			return nil, apierrors.NewBadRequest(err.Error())
		}
		return obj, registry.Normalize(ctx, c.target, obj, nil, fieldValidation)
	default:
		return nil, negotiation.NewUnsupportedMediaTypeError([]string{runtime.ContentTypeJSON, runtime.ContentTypeYAML})
	}
	return registry.Decode(ctx, c.target, body, fieldValidation)
}

// unmarshalProtobuf decodes Kubernetes' protobuf envelope into an object, and checks that the kinds match.
func unmarshalProtobuf(data []byte, into runtime.Object) error {
	var envelope runtime.Unknown
	if _, _, err := protobufCodec().Decode(data, nil, &envelope); err != nil {
		return err
	}
	if want := reflect.TypeOf(into).Elem().Name(); envelope.Kind != want {
		return fmt.Errorf("the body holds a %s, not a %s", envelope.Kind, want)
	}
	return into.(interface{ Unmarshal([]byte) error }).Unmarshal(envelope.Raw)
}
