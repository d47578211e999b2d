package live

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/convert"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/legacy"
)

// survey is what `start` would create, and all that is to be said about it.
type survey struct {
	// cluster is nil if the old object cannot be converted.
	cluster   *v1alpha1.EtcdCluster
	migration legacy.Migration
	members   []member
	// unknownTLS is true if the members speak a TLS that the copy cannot, so that there is no copy to show.
	unknownTLS bool

	obstacles, notes []string
}

// survey goes on past an obstacle, so that the user learns of all at once. Its result is never nil.
func (m *Migrator) survey(ctx context.Context) (*survey, error) {
	s := &survey{migration: legacy.Migration{From: m.from, Peers: map[string]string{}}}
	if m.old == nil {
		return s, m.noOldCluster()
	}
	if m.old.GetDeletionTimestamp() != nil {
		s.block("The old object is being deleted")
	}
	for _, check := range []func(context.Context, *survey) error{
		m.checkOperator, m.checkMembers, m.makeCopy, m.checkLayout, m.checkNames, m.checkPodSecurity, m.checkWrites,
	} {
		if err := check(ctx, s); err != nil {
			return s, err
		}
	}
	return s, nil
}

// trackers are the prefixes of the labels and annotations by which a deployment tool knows its objects. It would prune
// a copy that had them.
var trackers = []string{"argocd.argoproj.io/", "meta.helm.sh/", "kustomize.toolkit.fluxcd.io/", "helm.toolkit.fluxcd.io/", "applyset.kubernetes.io/", "app.kubernetes.io/instance", "app.kubernetes.io/managed-by"}

// convert is the old object as `start` copies it. What the members really run and speak counts, and not what it says.
func (m *Migrator) convert(migration legacy.Migration, members []member) (*v1alpha1.EtcdCluster, []string, error) {
	old, said, err := m.asItRuns(newestOldPod(members))
	if err != nil {
		return nil, nil, err
	}
	c, notes, err := convert.Cluster(old, convert.Options{})
	if err != nil {
		return nil, nil, err
	}
	asksForTLS := !c.Spec.TLS.Refused()
	for _, note := range notes {
		if strings.EqualFold(note.Field, "spec.tls") {
			asksForTLS = true
		} else if note.Lost {
			said = append(said, note.String())
		}
	}
	c.Spec.TLS = &v1alpha1.TLS{Secrets: migration.TLS}
	if migration.TLS == nil {
		c.Spec.TLS.Enabled = new(false)
	}
	if migration.TLS == nil && asksForTLS {
		said = append(said, "the old object asks for TLS, but its members speak plain text, as their clients must: so does the copy. Set tls.enabled to true after `finish`")
	}
	if migration.QuotaBytes > 0 {
		c.Spec.EtcdOptions = append(c.Spec.EtcdOptions, fmt.Sprint("--quota-backend-bytes=", migration.QuotaBytes))
		said = append(said, "the database is too large for the quota that Holdfast gives a volume of this size, so etcdOptions allows it half of the volume: raise storage.volumeSize after `finish`, and remove the option")
	}
	tracks := func(key, _ string) bool {
		return slices.ContainsFunc(trackers, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	}
	maps.DeleteFunc(c.Labels, tracks)
	maps.DeleteFunc(c.Annotations, tracks)
	c.Spec.CredentialsSecretName = m.credentialsSecret()
	return c, said, nil
}

func (m *Migrator) makeCopy(_ context.Context, s *survey) error {
	if s.unknownTLS {
		return nil
	}
	c, notes, err := m.convert(s.migration, s.members)
	if err != nil {
		for line := range strings.Lines(err.Error()) {
			s.block("%s", strings.TrimSpace(line))
		}
		return nil
	}
	if s.migration.QuotaBytes = s.largerQuota(c.Spec); s.migration.QuotaBytes > 0 {
		if c, notes, err = m.convert(s.migration, s.members); err != nil {
			return err
		}
	}
	s.cluster, s.notes = c, append(s.notes, notes...)
	// With a history from its first moment, the copy can never found a cluster.
	metav1.SetMetaDataAnnotation(&c.ObjectMeta, v1alpha1.AnnotationHistory, protocol.Digest(rand.Text()))
	if c.Spec.Storage == nil {
		s.note("the data is temporary, as it was. To keep it, move to persistent storage after `finish`")
	}
	if size := c.Spec.Size; size != nil && len(s.migration.Peers) > 0 && int(*size) != len(s.migration.Peers) {
		s.block("The spec asks for %d members, and etcd has %d: let the old operator finish scaling", *size, len(s.migration.Peers))
	}
	return nil
}

// largerQuota is the most that the CRD admits if the members would otherwise come up with too little room, and else zero.
func (s *survey) largerQuota(spec v1alpha1.EtcdClusterSpec) int64 {
	if spec.Storage == nil || spec.Storage.VolumeSize == nil || render.ProcessOf(spec).SetsQuota() {
		return 0
	}
	var database int64
	for _, member := range s.members {
		if status := member.probe.Status; status != nil {
			database = max(database, status.Bytes)
		}
	}
	volume := spec.Storage.VolumeSize.Value()
	switch {
	case decide.HasRoom(database, volume):
		return 0
	case database >= volume/2:
		s.block("The database has %d MiB, and may take at most half of a volume of %s: compact and defragment it, or raise the size of the volumes in the old object", database>>20, spec.Storage.VolumeSize)
		return 0
	}
	return volume / 2
}

// checkWrites tries what `start` will create, as dry runs. It comes last, when the migration is known in full.
func (m *Migrator) checkWrites(ctx context.Context, s *survey) error {
	objects, err := m.freezeObjects(ctx)
	if err != nil {
		return err
	}
	if s.cluster != nil {
		s.migration.Mark(&s.cluster.ObjectMeta, legacy.Started)
		objects = append(objects, s.cluster.DeepCopy())
	}
	for _, o := range objects {
		if err := client.IgnoreAlreadyExists(m.Client.Create(ctx, o, client.DryRunAll)); err != nil {
			s.block("`start` could not create its objects (the freeze takes Kubernetes 1.30 or later): %v", err)
			break
		}
	}
	return nil
}
