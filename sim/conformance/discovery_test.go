package conformance

import (
	"bytes"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	autoscalingapply "k8s.io/client-go/applyconfigurations/autoscaling/v1"
	"k8s.io/kube-openapi/pkg/util/proto"
	protovalidation "k8s.io/kube-openapi/pkg/util/proto/validation"
)

func TestOpenAPIV2LetsAClientFindATypo(t *testing.T) {
	w := newWorld(t)
	models := got(proto.NewOpenAPIData(got(w.client.Discovery().OpenAPISchema()).must(t))).must(t)
	check := func(spec string) []error {
		return protovalidation.ValidateModel(w.kind("apps/v1 Deployment").parse(`spec: {`+spec+unplaced+`}`).Object, models.LookupModel("io.k8s.api.apps.v1.Deployment"), "Deployment")
	}
	require.Empty(t, check(`strategy: {rollingUpdate: {maxSurge: 1}}, `))
	require.ErrorContains(t, errors.Join(check(`replica: 1, `)...), `unknown field "replica"`)
}

func TestOpenAPIV2DescribesACustomKind(t *testing.T) {
	w := newWorld(t)
	w.widgets()
	w.eventually("the kind is described", func() error {
		document, err := w.client.Discovery().RESTClient().Get().AbsPath("/openapi/v2").SetHeader("Accept", "application/json").DoRaw(w.ctx)
		if err == nil && !bytes.Contains(document, []byte(`"com.example.`+w.ns+`.v1.Widget":{`)) {
			return errors.New("it is not")
		}
		return err
	})
}

func TestOneRequestDiscoversEveryGroup(t *testing.T) {
	w := newWorld(t)
	document := got(w.client.Discovery().RESTClient().Get().AbsPath("/apis").SetHeader("Accept", "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList").DoRaw(w.ctx)).must(t)
	require.Contains(t, string(document), `{"resource":"cronjobs","responseKind":{"group":`)
	require.Contains(t, string(document), `{"subresource":"scale","responseKind":{"group":"autoscaling","version":"v1","kind":"Scale"}`)
}

func TestABuiltInGroupHasALocalAPIService(t *testing.T) {
	service := newWorld(t).clusterKind("apiregistration.k8s.io/v1 APIService").get("v1.apps").must(t)
	require.Contains(t, at(service, "status.conditions"), `"reason":"Local","status":"True","type":"Available"`)
}

func TestApplyToScaleOwnsTheReplicas(t *testing.T) {
	w := newWorld(t)
	deployments := w.kind("apps/v1 Deployment")
	deployments.apply("chart", false, `{metadata: {name: d}, spec: {replicas: 0, `+unplaced+`}}`).must(t)
	scale := func(force bool) result[*autoscalingv1.Scale] {
		return got(w.client.AppsV1().Deployments(w.ns).ApplyScale(w.ctx, "d", autoscalingapply.Scale().WithSpec(autoscalingapply.ScaleSpec().WithReplicas(1)), metav1.ApplyOptions{FieldManager: "scaler", Force: force}))
	}
	scale(false).refused(t, metav1.StatusReasonConflict, `conflict with "chart"`)
	same(t, "the replicas", scale(true).must(t).Spec.Replicas, 1)
	deployments.apply("chart", false, `{metadata: {name: d}, spec: {replicas: 0, `+unplaced+`}}`).refused(t, metav1.StatusReasonConflict, `conflict with "scaler" with subresource "scale"`)
}
