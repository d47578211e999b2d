package promises

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/traffic"
)

// readAccess reads whatever the cluster's spec says of who may reach it. pod is a member that serves.
func readAccess(s *scene.Scene, c *scene.Cluster, pod string) (a recorder.Access) {
	cluster, _ := c.Record.Latest()
	var errs [4]error
	if cluster.Spec.Service != nil {
		a.Service = &corev1.Service{ObjectMeta: c.Meta(c.Key.Name + "-client")}
		errs[0] = s.Kube.Get(s.Ctx, client.ObjectKeyFromObject(a.Service), a.Service)
	}
	if cluster.Spec.NetworkPolicy != nil {
		a.NetworkPolicy = &networkingv1.NetworkPolicy{}
		errs[1] = s.Kube.Get(s.Ctx, c.Key, a.NetworkPolicy)
	}
	if cluster.Spec.Auth != nil {
		errs[2] = c.Members.Call(s.Ctx, pod, func(ctx context.Context, etcd traffic.Member) error { return readUsers(ctx, etcd, &a) })
	}
	if len(a.Rights) > 0 {
		a.Usernames, errs[3] = readUsernames(s, c.Key.Namespace)
	}
	if err := errors.Join(errs[:]...); err != nil {
		a.Unreadable = err.Error()
	}
	return a
}

func readUsernames(s *scene.Scene, namespace string) (map[string]string, error) {
	var secrets corev1.SecretList
	err := s.Kube.List(s.Ctx, &secrets, client.InNamespace(namespace))
	usernames := map[string]string{}
	for _, secret := range secrets.Items {
		usernames[secret.Name] = string(secret.Data["username"])
	}
	return usernames, err
}

func readUsers(ctx context.Context, etcd traffic.Member, a *recorder.Access) error {
	status, statusErr := etcd.AuthStatus(ctx, &pb.AuthStatusRequest{})
	users, err := etcd.UserList(ctx, &pb.AuthUserListRequest{})
	if err = errors.Join(statusErr, err); err != nil {
		return err
	}
	a.AuthOn, a.Rights = status.Enabled, map[string][]string{}
	for _, name := range slices.DeleteFunc(users.Users, func(name string) bool { return !strings.Contains(name, ".holdfast-") }) {
		user, err := etcd.UserGet(ctx, &pb.AuthUserGetRequest{Name: name})
		if err != nil {
			return err
		}
		a.Rights[name] = []string{}
		for _, role := range user.Roles {
			got, err := etcd.RoleGet(ctx, &pb.AuthRoleGetRequest{Role: role})
			if err != nil {
				return err
			}
			for _, p := range got.Perm {
				for _, access := range []string{"READ", "WRITE"} {
					if strings.Contains(p.PermType.String(), access) {
						a.Rights[name] = append(a.Rights[name], fmt.Sprintf("%s %q %q", access, p.Key, p.RangeEnd))
					}
				}
			}
		}
	}
	return nil
}
