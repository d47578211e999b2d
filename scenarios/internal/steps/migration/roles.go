package migration

import (
	"bytes"
	"context"
	"errors"
	"io/fs"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/config"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps/kubectl"
)

// grantMigrationRoles gives the user who migrates the roles that the migration guide names, and no others.
func grantMigrationRoles(s *scene.Scene) error {
	content, err := fs.ReadFile(config.Files(), "migration/roles.yaml")
	var wide, local rbacv1.ClusterRole
	decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(content))
	if err := errors.Join(err, decoder.Decode(&wide), decoder.Decode(&local)); err != nil {
		return err
	}
	wide.Name, local.Name = s.Unique(wide.Name), s.Unique(local.Name)
	user := []rbacv1.Subject{{Kind: rbacv1.UserKind, APIGroup: rbacv1.GroupName, Name: kubectl.MigrationUser(s)}}
	ref := func(name string) rbacv1.RoleRef {
		return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name}
	}
	for _, o := range []client.Object{
		&wide, &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: wide.Name}, Subjects: user, RoleRef: ref(wide.Name)},
		&local, &rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace(), Name: local.Name}, Subjects: user, RoleRef: ref(local.Name)},
	} {
		s.AddCleanup(func(ctx context.Context) error { return s.Kube.Delete(ctx, o) })
		if err := client.IgnoreAlreadyExists(s.Kube.Create(s.Ctx, o)); err != nil {
			return err
		}
	}
	return nil
}
