package differential

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// answer is what a server has said to a request.
type answer struct {
	code int32
	// fields lists the fields that a refusal names, and message is its text.
	fields  []string
	message string
	object  map[string]any
}

func answerOf(obj *unstructured.Unstructured, err error) answer {
	if err == nil {
		return answer{code: http.StatusOK, object: masked(obj)}
	}
	a := answer{message: err.Error()}
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		a.code = refusal.ErrStatus.Code
		named := sets.New[string]()
		for _, cause := range ptr.Deref(refusal.ErrStatus.Details, metav1.StatusDetails{}).Causes {
			named.Insert(cause.Field)
		}
		a.fields = sets.List(named)
	}
	return a
}

// recentTime matches a time that a server may have taken from its clock. Those in testdata are all in 2020.
var recentTime = regexp.MustCompile(`"2(02[1-9]|0[3-9]\d)-\d\d-\d\dT[\d:.]+Z"`)

// masked returns an object with what each server chooses freely replaced: its UID, its version, the time, the
// addresses and ports that it allocates, and the credential that a user came with. managedFields are left out.
func masked(obj *unstructured.Unstructured) (content map[string]any) {
	obj.SetManagedFields(nil)
	obj.SetResourceVersion("")
	if obj.GetKind() == "CertificateSigningRequest" {
		unstructured.RemoveNestedField(obj.Object, "spec", "extra")
	}
	encoded, err := obj.MarshalJSON()
	utilruntime.Must(err)
	text := strings.ReplaceAll(recentTime.ReplaceAllString(string(encoded), `"NOW"`), string(obj.GetUID()), "UID")
	if obj.GetKind() == "Service" {
		if address, _, _ := unstructured.NestedString(obj.Object, "spec", "clusterIP"); net.ParseIP(address) != nil {
			text = strings.ReplaceAll(text, address, "ALLOCATED")
		}
		text = allocatedPort.ReplaceAllString(text, `odePort":"ALLOCATED"`)
	}
	utilruntime.Must(json.Unmarshal([]byte(text), &content))
	return content
}

var allocatedPort = regexp.MustCompile(`odePort":3[0-2]\d\d\d`)

// difference says how the simulator's answer differs from the real one, or returns "" if they agree.
func difference(actual, simulated answer) string {
	switch {
	case actual.code != simulated.code:
		return fmt.Sprintf("verdict: real %d %.300s; simulated %d %.300s", actual.code, actual.message, simulated.code, simulated.message)
	case !slices.Equal(actual.fields, simulated.fields):
		return fmt.Sprintf("fields: real %v; simulated %v", actual.fields, simulated.fields)
	}
	var changed []string
	for line := range strings.Lines(cmp.Diff(actual.object, simulated.object)) {
		if strings.HasPrefix(line, "-") || strings.HasPrefix(line, "+") {
			changed = append(changed, strings.Join(strings.Fields(line), " "))
		}
	}
	if changed == nil {
		return ""
	}
	return fmt.Sprintf("object (-real +simulated): %.600s", strings.Join(changed, " "))
}

func TestAnswersDifferInVerdictFieldOrDefault(t *testing.T) {
	stored := func(replicas int64) answer {
		return answerOf(&unstructured.Unstructured{Object: map[string]any{"kind": "Deployment", "metadata": map[string]any{"uid": "u-1"}, "replicas": replicas}}, nil)
	}
	refused := func(name string) answer {
		return answerOf(nil, apierrors.NewInvalid(schema.GroupKind{}, "", field.ErrorList{field.Required(field.NewPath(name), "")}))
	}
	require.Empty(t, difference(stored(1), stored(1)))
	require.Empty(t, difference(refused("a"), refused("a")))
	require.Contains(t, difference(refused("a"), stored(1)), "verdict")
	require.Contains(t, difference(refused("a"), refused("b")), "fields")
	require.Contains(t, difference(stored(1), stored(2)), "object")
}
