// Package survey examines a running cluster of an older operator, and changes nothing. It works out the EtcdCluster
// that a migration would create, and everything that stands in its way.
package survey

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/state"
	"github.com/holdfast-etcd/holdfast/operator/internal/etcd/quota"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/convert"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/legacy"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/objects"
)

// Survey is the EtcdCluster that `migrate start` would create, with the obstacles and the notes that were found.
type Survey struct {
	// Cluster is nil if the old object cannot be converted.
	Cluster   *v1alpha1.EtcdCluster
	Migration legacy.Migration
	members   []Member
	// unknownTLS is true if the members use TLS in a way that the new cluster cannot, so that there is no EtcdCluster
	// to show.
	unknownTLS bool

	obstacles, notes []string
}

// Take examines the old cluster. It goes on past an obstacle, so that the user learns of all at once. The Survey is
// never nil.
func Take(ctx context.Context, m *objects.Pair) (*Survey, error) {
	s := &Survey{Migration: legacy.Migration{From: m.From, Peers: map[string]string{}}}
	if m.Old == nil {
		return s, m.NoOldCluster()
	}
	if m.Old.GetDeletionTimestamp() != nil {
		s.Block("The old object is being deleted")
	}
	for _, check := range []func(context.Context, *objects.Pair, *Survey) error{
		CheckOperator, checkMembers, makeCopy, checkLayout, checkNames, CheckPodSecurity, checkWrites,
	} {
		if err := check(ctx, m, s); err != nil {
			return s, err
		}
	}
	return s, nil
}

// trackers are the prefixes of the labels and annotations by which a deployment tool knows its objects. It would prune
// a new EtcdCluster that had them.
var trackers = []string{"argocd.argoproj.io/", "meta.helm.sh/", "kustomize.toolkit.fluxcd.io/", "helm.toolkit.fluxcd.io/", "applyset.kubernetes.io/", "app.kubernetes.io/instance", "app.kubernetes.io/managed-by"}

// Convert returns the EtcdCluster that `migrate start` makes of the old object, and notes for the user. Where the
// object and its running members differ, it follows the members.
func Convert(m *objects.Pair, migration legacy.Migration, members []Member) (*v1alpha1.EtcdCluster, []string, error) {
	old, said, err := asItRuns(m, NewestOldPod(members))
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
	c.Spec.CredentialsSecretName = credentialsSecret(m)
	return c, said, nil
}

func makeCopy(_ context.Context, m *objects.Pair, s *Survey) error {
	if s.unknownTLS {
		return nil
	}
	c, notes, err := Convert(m, s.Migration, s.members)
	if err != nil {
		for line := range strings.Lines(err.Error()) {
			s.Block("%s", strings.TrimSpace(line))
		}
		return nil
	}
	if s.Migration.QuotaBytes = s.largerQuota(c.Spec); s.Migration.QuotaBytes > 0 {
		if c, notes, err = Convert(m, s.Migration, s.members); err != nil {
			return err
		}
	}
	s.Cluster, s.notes = c, append(s.notes, notes...)
	// Give the new EtcdCluster a history annotation from the start. It marks the cluster as having data, so the
	// operator never bootstraps an empty one.
	metav1.SetMetaDataAnnotation(&c.ObjectMeta, v1alpha1.AnnotationHistory, protocol.Digest(rand.Text()))
	if c.Spec.Storage == nil {
		s.note("the data is temporary, as it was. To keep it, move to persistent storage after `finish`")
	}
	if size := c.Spec.Size; size != nil && len(s.Migration.Peers) > 0 && int(*size) != len(s.Migration.Peers) {
		s.Block("The spec asks for %d members, and etcd has %d: let the old operator finish scaling", *size, len(s.Migration.Peers))
	}
	return nil
}

// largerQuota returns the largest quota that the CRD admits if the default one would leave the database too little
// room. Otherwise it returns zero.
func (s *Survey) largerQuota(spec v1alpha1.EtcdClusterSpec) int64 {
	if spec.Storage == nil || spec.Storage.VolumeSize == nil || state.ProcessOf(spec).SetsQuota() {
		return 0
	}
	var database int64
	for _, member := range s.members {
		if status := member.Probe.Status; status != nil {
			database = max(database, status.Bytes)
		}
	}
	volume := spec.Storage.VolumeSize.Value()
	switch {
	case quota.HasRoom(database, volume):
		return 0
	case database >= volume/2:
		s.Block("The database has %d MiB, and may take at most half of a volume of %s: compact and defragment it, or raise the size of the volumes in the old object", database>>20, spec.Storage.VolumeSize)
		return 0
	}
	return volume / 2
}

// checkWrites tries what `start` will create, as dry runs. It comes last, when the migration is known in full.
func checkWrites(ctx context.Context, m *objects.Pair, s *Survey) error {
	freeze, err := m.FreezeObjects(ctx)
	if err != nil {
		return err
	}
	if s.Cluster != nil {
		s.Migration.Mark(&s.Cluster.ObjectMeta, legacy.Started)
		freeze = append(freeze, s.Cluster.DeepCopy())
	}
	for _, o := range freeze {
		if err := client.IgnoreAlreadyExists(m.Client.Create(ctx, o, client.DryRunAll)); err != nil {
			s.Block("`start` could not create its objects (the freeze takes Kubernetes 1.30 or later): %v", err)
			break
		}
	}
	return nil
}

// Block records an obstacle, which keeps the migration from going on.
func (s *Survey) Block(format string, args ...any) {
	s.obstacles = append(s.obstacles, fmt.Sprintf(format, args...))
}

func (s *Survey) note(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}

// PrintNotes prints the survey's notes for the user.
func (s *Survey) PrintNotes(m *objects.Pair) {
	for _, note := range s.notes {
		m.Say("Note: %s.", note)
	}
}

// Refusal returns an error that lists the obstacles, or nil if there are none.
func (s *Survey) Refusal() error {
	if len(s.obstacles) == 0 {
		return nil
	}
	return errors.New("this stands in the way:\n  - " + strings.Join(s.obstacles, "\n  - "))
}
