package builtin

import (
	"context"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/kube-aggregator/pkg/apis/apiregistration"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"k8s.io/kube-aggregator/pkg/apis/apiregistration/v1/helper"
	"k8s.io/kube-aggregator/pkg/apis/apiregistration/validation"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

func apiregistrationGroup() rules.Group {
	type service = *apiregistrationv1.APIService
	return rules.Group{
		Kinds: rules.Kinds{"apiservices.apiregistration.k8s.io": rules.Kind[service]{
			RequireVersion: true,
			Name:           rules.AnyName,
			Create: func(s service) {
				if s.Spec.Service == nil {
					s.Status.Conditions = []apiregistrationv1.APIServiceCondition{helper.NewLocalAvailableAPIServiceCondition()}
				}
			},
			Columns: []rules.Column[service]{
				rules.Col("Service", func(s service) string {
					if s.Spec.Service == nil {
						return "Local"
					}
					return s.Spec.Service.Namespace + "/" + s.Spec.Service.Name
				}),
				rules.Col("Available", func(s service) string {
					return map[bool]string{true: "True", false: "False"}[helper.IsAPIServiceConditionTrue(s, apiregistrationv1.Available)]
				}),
				rules.Age[service](),
			},
		}},
		Types: []check.Entry{
			check.Type[apiregistrationv1.APIService]{Default: apiregistrationv1.SetObjectDefaults_APIService, Check: func(f check.Field, s service) {
				var internal apiregistration.APIService
				utilruntime.Must(apiregistrationv1.Convert_v1_APIService_To_apiregistration_APIService(s, &internal, nil))
				f.Add(validation.ValidateAPIService(context.Background(), &internal)...)
			}},
			check.Type[apiregistrationv1.APIServiceCondition]{Fields: check.Fields{"status": check.OneOf("True", "False", "Unknown").Required()}},
		},
	}
}
