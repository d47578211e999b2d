package registry

import (
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Status converts err to the Status that a client receives. An error that is not an API error becomes a 500.
func Status(err error) *metav1.Status {
	status := metav1.Status{Message: err.Error()}
	var known apierrors.APIStatus
	if errors.As(err, &known) {
		status = known.Status()
	}
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	status.Status = metav1.StatusFailure
	if status.Code < http.StatusBadRequest {
		status.Code = http.StatusInternalServerError
	}
	return &status
}

// NotSimulated returns the error for a request that a real API server supports and the simulator does not.
func NotSimulated(format string, args ...any) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Code:    http.StatusNotImplemented,
		Reason:  "NotSimulated",
		Message: "not simulated: " + fmt.Sprintf(format, args...),
	}}
}

// NoSuchPath is the error for a URL that the server does not serve.
func NoSuchPath() error {
	return apierrors.NewGenericServerResponse(http.StatusNotFound, "", schema.GroupResource{}, "", "", 0, false)
}
