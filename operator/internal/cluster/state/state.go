// Package state is what the operator stores about a cluster between reconciles, in the ConfigMap NAME-plan: the plan for
// the agents, the spec as far as it has been applied, and the progress of changes that take several steps.
//
// The JSON keys are a stored format. Fields may be added within a version, but none may be renamed.
package state

import (
	"encoding/json"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/certs"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/legacy"
)

// Version is the format version of record.json.
const Version = 1

// file is the key of the ConfigMap that holds everything but the plan.
const file = "record.json"

// State is everything that the operator remembers about one cluster. One write of the ConfigMap changes all of it.
type State struct {
	// Plan is stored under a key of its own, which the members' pods mount.
	Plan protocol.Plan `json:"-"`

	// Version is zero if the state could not be loaded.
	Version int `json:"version"`
	// Owner is the UID of the EtcdCluster that last wrote the state.
	Owner types.UID `json:"owner"`
	// Size and Applied are the spec as far as the operator has accepted it.
	Size    int         `json:"size"`
	Applied AppliedSpec `json:"shape"`
	// ClusterID is etcd's cluster ID in hexadecimal. It is empty until the cluster has been seen to serve.
	ClusterID string `json:"clusterID,omitempty"`
	// DataVersion is the oldest etcd version that was running when every member last responded.
	DataVersion string `json:"dataVersion,omitempty"`
	// Adopting is true from when the cluster adopts an earlier cluster's data until etcd has given its member list.
	Adopting bool `json:"adopting,omitempty"`
	// Adopted describes the most advanced volume that has reported while Adopting was true.
	Adopted *protocol.Summary `json:"adopted,omitempty"`
	// AuthOn is true from when etcd's authentication was seen to be on, with the operator as a root user, until it was seen
	// to be off as spec.auth asks.
	AuthOn bool `json:"authOn,omitempty"`
	// SharedUser is the common name that the shared client certificate had when its etcd user was last settled.
	SharedUser string `json:"sharedUser,omitempty"`
	// UsersAuthority is the last CA that the cluster had while it had EtcdUsers.
	UsersAuthority certs.Bundle `json:"usersAuthority,omitempty"`
	// Moving is true from when a move to other storage is accepted until etcd serves with no member on the old storage.
	Moving bool `json:"moving,omitempty"`
	// Removing is the ID, in hexadecimal, of the voter whose removal has been asked for since etcd last gave its member
	// list. That list cannot be read if quorum is lost just after the removal.
	Removing string `json:"removing,omitempty"`
	// Migration is a copy of the cluster's migration annotation, from which a lost annotation is restored.
	Migration *legacy.Migration `json:"migration,omitempty"`
	// SizeBeforePause is what Size was before it was set to zero.
	SizeBeforePause int `json:"sizeAwake,omitempty"`
	// Detach records the latest attempt to grow a member's volume with its pod stopped, for a CSI driver that grows
	// only detached volumes.
	Detach *Detach `json:"detach,omitempty"`
	// Defragmented holds, by member name, when each member was last defragmented.
	Defragmented map[string]time.Time `json:"defragmented,omitempty"`

	TLS     TLSChange `json:"tls,omitzero"`
	Backup  Backup    `json:"backup,omitzero"`
	Restore *Restore  `json:"restore,omitempty"`

	Rollback *Rollback `json:"rollback,omitempty"`
	Verify   Verify    `json:"verify,omitzero"`
	// BackupUnreported is since when the pod of continuous backup has not answered, while there were writes to save.
	BackupUnreported time.Time `json:"backupUnreported,omitzero"`
}

// Clone returns a copy that can be changed without changing the original. Its maps are never nil. The applied spec, the
// authorizations, Adopted, Migration, Verify and a restore's Point share what they point to, so replace those values and do
// not edit them in place.
func (s *State) Clone() *State {
	c := *s
	c.Plan.Assignments, c.Plan.SetAside, c.Defragmented = cloneMap(s.Plan.Assignments), cloneMap(s.Plan.SetAside), cloneMap(s.Defragmented)
	c.Detach, c.Restore, c.Backup.Overflow = clonePointer(s.Detach), clonePointer(s.Restore), clonePointer(s.Backup.Overflow)
	c.Rollback = clonePointer(s.Rollback)
	return &c
}

func cloneMap[V any](m map[string]V) map[string]V {
	c := make(map[string]V, len(m))
	maps.Copy(c, m)
	return c
}

func clonePointer[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}

// Data returns the state as the data of its ConfigMap.
func (s *State) Data() map[string]string {
	return map[string]string{protocol.PlanFile: JSON(s.Plan), file: JSON(s)}
}

// Read parses the state in a ConfigMap, and refuses a format that it does not know. With an error it returns as much as
// it could read, and never nil.
func Read(m *corev1.ConfigMap) (*State, error) {
	s := &State{}
	var err error
	if s.Plan, err = protocol.ParsePlan([]byte(m.Data[protocol.PlanFile])); err != nil {
		return s, err
	}
	if err := json.Unmarshal([]byte(m.Data[file]), s); err != nil {
		return s, fmt.Errorf("%s is not valid JSON: %w", file, err)
	}
	if s.Version != Version {
		return s, fmt.Errorf("%s has format version %d, and this operator reads version %d", file, s.Version, Version)
	}
	return s, nil
}

// JSON encodes a value that consists of API types and of this package's types, which always marshal.
func JSON[T any](value T) string {
	content, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(content)
}

// Normalized returns a value as it would be after it was stored and read again. An empty map comes back as nil, for
// example, and that difference must not count as a change of the spec.
func Normalized[T any](value T) (stored T) {
	if err := json.Unmarshal([]byte(JSON(value)), &stored); err != nil {
		panic(err)
	}
	return stored
}
