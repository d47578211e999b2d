package legacy

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
)

// Annotation holds the [Migration] on an EtcdCluster, from `migrate start` to the end of `migrate finish`.
const Annotation = "etcd.holdfast.dev/migration"

// Version is the format version of a [Migration].
const Version = 1

// Phase is how far a migration has come. The plugin sets a phase to ask for a step, and the operator sets another once
// the step is done.
type Phase string

// These are the phases of a migration.
const (
	// Started is set by `migrate start`. The old members keep running, and are not touched.
	Started Phase = "Started"
	// Reverting is set by `migrate revert`. The operator changes it to Reverted once only the old members are left.
	Reverting Phase = "Reverting"
	Reverted  Phase = "Reverted"
	// Finishing is set by `migrate finish`, and cannot be undone. The operator changes it to Finished once no old pod
	// is left.
	Finishing Phase = "Finishing"
	Finished  Phase = "Finished"
)

// Migration describes the old cluster as `migrate start` found it, and says how far the migration has come.
type Migration struct {
	Version int   `json:"version"`
	Phase   Phase `json:"phase"`
	From    API   `json:"from"`
	// ClusterID is etcd's cluster ID, in hexadecimal.
	ClusterID string `json:"clusterID"`
	// Peers holds each old member's peer URL, by the name of its pod.
	Peers map[string]string `json:"peers"`
	// Domain is the DNS domain in those URLs, if they have one. It counts only where [Migration.KeepsDomain].
	Domain string `json:"domain,omitempty"`
	// DataDir is where an old member has its data, relative to the root of its volume, with $(POD_NAME) for its name.
	// It is empty if the data is on no volume.
	DataDir string `json:"dataDir,omitempty"`
	// QuotaBytes is the quota that was written into etcdOptions, since the quota derived from volumeSize would have
	// been too small.
	QuotaBytes int64 `json:"quotaBytes,omitempty"`
	// TLS names the old members' Secrets. It is nil if they speak plain text.
	TLS *v1alpha1.TLSSecrets `json:"tls,omitempty"`
}

// Of reads the migration from an EtcdCluster's annotation. It returns nil if there is none.
func Of(cluster metav1.Object) (*Migration, error) {
	text, ok := cluster.GetAnnotations()[Annotation]
	if !ok {
		return nil, nil
	}
	var m Migration
	err := json.Unmarshal([]byte(text), &m)
	switch {
	case m.Version > Version:
		return nil, fmt.Errorf("it has format version %d, and this program reads version %d", m.Version, Version)
	case err != nil:
		return nil, fmt.Errorf("it is not valid JSON: %w", err)
	case m.From != EtcdIO && m.From != CoreOS, m.ClusterID == "", len(m.Peers) == 0,
		!slices.Contains([]Phase{Started, Reverting, Reverted, Finishing, Finished}, m.Phase):
		return nil, errors.New("it lacks a known source, a known phase, the cluster ID or the members")
	}
	return &m, nil
}

// Mark stores the migration on an EtcdCluster, in the given phase.
func (m Migration) Mark(cluster *metav1.ObjectMeta, phase Phase) {
	metav1.SetMetaDataAnnotation(cluster, Annotation, m.Encode(phase))
}

// Encode returns the value of the annotation for this migration in the given phase.
func (m Migration) Encode(phase Phase) string {
	m.Version, m.Phase = Version, phase
	text, err := json.Marshal(m)
	if err != nil {
		panic(err) // It holds nothing but strings and numbers.
	}
	return string(text)
}

// KeepsDomain reports whether the new members must use the same DNS domain as the old ones, to keep their peer URLs or
// to match their certificates.
func (m Migration) KeepsDomain() bool { return m.From.InPlace() || m.TLS != nil }

// Scheme returns the scheme of the members' URLs, http or https.
func (m Migration) Scheme() string {
	if m.TLS != nil {
		return "https"
	}
	return "http"
}

// Committed says whether `migrate finish` has begun, after which the migration cannot be reverted.
func (m Migration) Committed() bool { return m.Phase == Finishing || m.Phase == Finished }
