package live

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/members"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	etcdclient "github.com/holdfast-etcd/holdfast/operator/internal/etcd/client"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/convert"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/legacy"
)

// member is a pod that has not ended, and what its etcd has answered.
type member struct {
	pod   *corev1.Pod
	probe decide.Probe
}

func hex(id uint64) string { return strconv.FormatUint(id, 16) }

// podOf is the pod that a peer URL leads to.
func podOf(peer decide.Peer) string {
	u, err := url.Parse(peer.URL)
	if err != nil {
		return peer.URL
	}
	name, _, _ := strings.Cut(u.Hostname(), ".")
	return name
}

func (m *Migrator) credentialsSecret() string {
	if m.CredentialsSecret == "" && m.migration != nil {
		return m.cluster.Spec.CredentialsSecretName
	}
	return m.CredentialsSecret
}

// targetOf says how to ask the member in a pod.
type targetOf func(pod string) members.Target

func (m *Migrator) access(ctx context.Context, migration legacy.Migration) (targetOf, error) {
	var credentials corev1.Secret
	if name := m.credentialsSecret(); name != "" {
		if err := m.Client.Get(ctx, client.ObjectKey{Namespace: m.Namespace, Name: name}, &credentials); err != nil {
			return nil, err
		}
	}
	var certificate map[string][]byte
	if migration.TLS != nil {
		given, err := m.readCertificates(ctx, *migration.TLS)
		if err != nil {
			return nil, err
		}
		certificate = given.forClient()
	}
	access, err := etcdclient.ReadIdentity(credentials.Data, certificate)
	if err != nil {
		return nil, fmt.Errorf("the client's certificate, in Secret %s: %w", migration.TLS.Client, err)
	}
	return func(pod string) members.Target {
		target := members.Target{IP: pod, Identity: access}
		if migration.TLS != nil {
			target.SecureURL = m.ClientURL("https", pod, migration.Domain)
		}
		return target
	}, nil
}

// livePods are those that any of the selectors selects, by name.
func (m *Migrator) livePods(ctx context.Context, selectors ...map[string]string) ([]member, error) {
	var found []member
	for _, selector := range selectors {
		var list corev1.PodList
		if err := m.Client.List(ctx, &list, client.InNamespace(m.Namespace), client.MatchingLabels(selector)); err != nil {
			return nil, err
		}
		for _, pod := range list.Items {
			if pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
				found = append(found, member{pod: &pod})
			}
		}
	}
	slices.SortFunc(found, func(a, b member) int { return strings.Compare(a.pod.Name, b.pod.Name) })
	return slices.CompactFunc(found, func(a, b member) bool { return a.pod.Name == b.pod.Name }), nil
}

// probe asks each pod, and returns etcd's member list, or else why there is none.
func (m *Migrator) probe(ctx context.Context, access targetOf, pods []member) (via decide.Probe, why string) {
	var asking sync.WaitGroup
	for i, member := range pods {
		asking.Go(func() { pods[i].probe = m.Members.ProbeLegacy(ctx, access(member.pod.Name)) })
	}
	asking.Wait()
	why = "No member answers with a quorum, through a port-forward to its pod"
	for _, member := range pods {
		if member.probe.Healthy {
			return member.probe, ""
		} else if member.probe.Denied != "" {
			why = fmt.Sprintf("etcd's authentication is on (%s): put the username and password of a user with the root role in a Secret, and name it with --credentials-secret", member.probe.Denied)
		}
	}
	return via, why
}

// trouble says why an entry of the member list is not a voter that serves, or is empty.
func trouble(peer decide.Peer, pods []member) string {
	i := slices.IndexFunc(pods, func(p member) bool { return p.pod.Name == podOf(peer) })
	switch {
	case peer.Learner:
		return "is still a learner"
	case i < 0:
		return "has no pod"
	case pods[i].pod.DeletionTimestamp != nil:
		return "is stopping"
	case !pods[i].probe.Healthy:
		return "does not serve"
	case pods[i].probe.Status.ID != peer.ID:
		return "has a pod in which another member runs"
	}
	return ""
}

func (m *Migrator) checkMembers(ctx context.Context, s *survey) (err error) {
	if s.members, err = m.livePods(ctx, m.from.Selector(m.Name)); err != nil {
		return err
	}
	if len(s.members) == 0 {
		s.block("The cluster is unhealthy: it has no pod")
		return nil
	}
	if ok, err := m.checkTLS(ctx, s); !ok || err != nil {
		s.unknownTLS = true
		return err
	}
	access, err := m.access(ctx, s.migration)
	if err != nil {
		return err
	}
	via, why := m.probe(ctx, access, s.members)
	if why != "" {
		s.block("The cluster is unhealthy or cannot be read. %s", why)
		return nil
	}
	s.migration.ClusterID = hex(via.Status.ClusterID)
	for _, peer := range via.Peers {
		s.migration.Peers[podOf(peer)] = peer.URL
		if why := trouble(peer, s.members); why != "" {
			s.block("The cluster is unhealthy: member %s %s. Let the old operator repair it first", podOf(peer), why)
		}
	}
	if via.Status.NoSpace {
		s.block("The cluster is unhealthy: etcd refuses writes (NOSPACE). Make room, and clear the alarm")
	}
	for _, member := range s.members {
		if s.migration.Peers[member.pod.Name] == "" {
			s.block("The cluster is unhealthy: pod %s is no member. Let the old operator settle first", member.pod.Name)
		} else if status := member.probe.Status; status != nil && convert.CheckVersion(status.Version) != nil {
			s.block("Member %s: %v", member.pod.Name, convert.CheckVersion(status.Version))
		}
	}
	return nil
}

// etcdContainer is the one that is named so, or else the first.
func etcdContainer(pod *corev1.Pod) corev1.Container {
	return pod.Spec.Containers[max(0, slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == render.Container }))]
}
