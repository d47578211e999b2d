package access

import (
	"context"
	"errors"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/rbac"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
)

// NewAggregation returns the controller that writes the rules of aggregated ClusterRoles. The API server does not wait
// for it, since it gathers them itself.
func NewAggregation(env controller.Env, s *store.Store) controller.Runner {
	roles := rbacv1.Resource("clusterroles")
	queue := controller.NewQueue(env, func(ctx context.Context, _ struct{}) (err error) {
		for _, role := range store.All[*rbacv1.ClusterRole](s, roles, "") {
			if rules := (rbac.Authorizer{Store: s}).ClusterRoleRules(role); !equality.Semantic.DeepEqual(rules, role.Rules) {
				role = role.DeepCopy()
				role.Rules = rules
				_, failed := env.Client.RbacV1().ClusterRoles().Update(ctx, role, metav1.UpdateOptions{})
				err = errors.Join(err, failed)
			}
		}
		return err
	})
	s.Observe(func(change store.Change) {
		if change.Resource == roles {
			queue.Add(struct{}{})
		}
	})
	return queue
}
