package survey

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/members"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	etcdclient "github.com/holdfast-etcd/holdfast/operator/internal/etcd/client"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/convert"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/legacy"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/objects"
)

// Member is a pod that has not ended, and its etcd's response to a probe.
type Member struct {
	Pod   *corev1.Pod
	Probe observed.Probe
}

// PodOf returns the name of the pod that a member's peer URL leads to.
func PodOf(peer observed.Peer) string {
	u, err := url.Parse(peer.URL)
	if err != nil {
		return peer.URL
	}
	name, _, _ := strings.Cut(u.Hostname(), ".")
	return name
}

func credentialsSecret(m *objects.Pair) string {
	if m.CredentialsSecret == "" && m.Migration != nil {
		return m.Cluster.Spec.CredentialsSecretName
	}
	return m.CredentialsSecret
}

// TargetOf returns the address and credentials with which to reach the member in a pod.
type TargetOf func(pod string) members.Target

// Access reads the Secrets with the credentials and the client certificate, and returns how to reach each member with
// them.
func Access(ctx context.Context, m *objects.Pair, migration legacy.Migration) (TargetOf, error) {
	var credentials corev1.Secret
	if name := credentialsSecret(m); name != "" {
		if err := m.Client.Get(ctx, client.ObjectKey{Namespace: m.Namespace, Name: name}, &credentials); err != nil {
			return nil, err
		}
	}
	var certificate map[string][]byte
	if migration.TLS != nil {
		given, err := readCertificates(ctx, m, *migration.TLS)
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

// LivePods returns the pods that any of the selectors selects and that have not ended, sorted by name.
func LivePods(ctx context.Context, m *objects.Pair, selectors ...map[string]string) ([]Member, error) {
	var found []Member
	for _, selector := range selectors {
		var list corev1.PodList
		if err := m.Client.List(ctx, &list, client.InNamespace(m.Namespace), client.MatchingLabels(selector)); err != nil {
			return nil, err
		}
		for _, pod := range list.Items {
			if pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
				found = append(found, Member{Pod: &pod})
			}
		}
	}
	slices.SortFunc(found, func(a, b Member) int { return strings.Compare(a.Pod.Name, b.Pod.Name) })
	return slices.CompactFunc(found, func(a, b Member) bool { return a.Pod.Name == b.Pod.Name }), nil
}

// Probe asks each pod, and stores its response in pods. It returns a healthy member's response, which has etcd's member
// list, or else why there is none.
func Probe(ctx context.Context, m *objects.Pair, access TargetOf, pods []Member) (via observed.Probe, why string) {
	var asking sync.WaitGroup
	for i, member := range pods {
		asking.Go(func() { pods[i].Probe = m.Members.ProbeLegacy(ctx, access(member.Pod.Name)) })
	}
	asking.Wait()
	why = "No member answers with a quorum, through a port-forward to its pod"
	for _, member := range pods {
		if member.Probe.Healthy {
			return member.Probe, ""
		} else if member.Probe.Denied != "" {
			why = fmt.Sprintf("etcd's authentication is on (%s): put the username and password of a user with the root role in a Secret, and name it with --credentials-secret", member.Probe.Denied)
		}
	}
	return via, why
}

// Trouble says why an entry of the member list is not a voter that serves. It returns "" if it is one.
func Trouble(peer observed.Peer, pods []Member) string {
	i := slices.IndexFunc(pods, func(p Member) bool { return p.Pod.Name == PodOf(peer) })
	switch {
	case peer.Learner:
		return "is still a learner"
	case i < 0:
		return "has no pod"
	case pods[i].Pod.DeletionTimestamp != nil:
		return "is stopping"
	case !pods[i].Probe.Healthy:
		return "does not serve"
	case pods[i].Probe.Status.ID != peer.ID:
		return "has a pod in which another member runs"
	}
	return ""
}

func checkMembers(ctx context.Context, m *objects.Pair, s *Survey) (err error) {
	if s.members, err = LivePods(ctx, m, m.From.Selector(m.Name)); err != nil {
		return err
	}
	if len(s.members) == 0 {
		s.Block("The cluster is unhealthy: it has no pod")
		return nil
	}
	if ok, err := checkTLS(ctx, m, s); !ok || err != nil {
		s.unknownTLS = true
		return err
	}
	access, err := Access(ctx, m, s.Migration)
	if err != nil {
		return err
	}
	via, why := Probe(ctx, m, access, s.members)
	if why != "" {
		s.Block("The cluster is unhealthy or cannot be read. %s", why)
		return nil
	}
	s.Migration.ClusterID = observed.FormatID(via.Status.ClusterID)
	for _, peer := range via.Peers {
		s.Migration.Peers[PodOf(peer)] = peer.URL
		if why := Trouble(peer, s.members); why != "" {
			s.Block("The cluster is unhealthy: member %s %s. Let the old operator repair it first", PodOf(peer), why)
		}
	}
	if via.Status.NoSpace {
		s.Block("The cluster is unhealthy: etcd refuses writes (NOSPACE). Make room, and clear the alarm")
	}
	for _, member := range s.members {
		if s.Migration.Peers[member.Pod.Name] == "" {
			s.Block("The cluster is unhealthy: pod %s is no member. Let the old operator settle first", member.Pod.Name)
		} else if status := member.Probe.Status; status != nil && convert.CheckVersion(status.Version) != nil {
			s.Block("Member %s: %v", member.Pod.Name, convert.CheckVersion(status.Version))
		}
	}
	return nil
}

// etcdContainer returns the pod's container that is named etcd, or else its first.
func etcdContainer(pod *corev1.Pod) corev1.Container {
	return pod.Spec.Containers[max(0, slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == render.Container }))]
}
