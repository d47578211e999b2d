package render

import (
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/legacy"
)

// Version is the format of the record.
const Version = 1

const recordFile = "record.json"

// State is the operator's memory of a cluster. It shares a ConfigMap with the plan, so that one write changes both.
type State struct {
	Version int `json:"version"`
	// Owner is the UID of the EtcdCluster that last wrote the record.
	Owner types.UID `json:"owner"`
	// Size and Shape are the spec as far as it has been accepted.
	Size    int         `json:"size"`
	Applied AppliedSpec `json:"shape"`
	// ClusterID is etcd's, in hexadecimal. It is empty until the cluster has been seen to serve.
	ClusterID string `json:"clusterID,omitempty"`
	// DataVersion is the oldest etcd version that was running when every member last answered.
	DataVersion string `json:"dataVersion,omitempty"`
	// Adopting is true from taking up an earlier cluster's data until etcd has said who its members are.
	Adopting bool `json:"adopting,omitempty"`
	// Adopted describes the most advanced volume that has reported during that time.
	Adopted *protocol.Summary `json:"adopted,omitempty"`
	// Moving is true from accepting a move until etcd has been seen to serve with no member left on the old storage.
	Moving bool `json:"moving,omitempty"`
	// Migration is a copy of the cluster's annotation while one is under way.
	Migration *legacy.Migration `json:"migration,omitempty"`
	// SizeBeforePause is what Size was before a pause.
	SizeBeforePause int `json:"sizeAwake,omitempty"`
	// Detach is the last stop of a member for a driver that grows only detached volumes.
	Detach *Detach `json:"detach,omitempty"`
	// Defragmented is when each member last was, by name.
	Defragmented map[string]time.Time `json:"defragmented,omitempty"`

	TLS     TLSChange `json:"tls,omitzero"`
	Backup  Backup    `json:"backup,omitzero"`
	Restore *Restore  `json:"restore,omitempty"`
}

// Detach is one attempt to grow one claim while its pod is kept away.
type Detach struct {
	Ordinal int       `json:"ordinal"`
	Bytes   int64     `json:"bytes"`
	Since   time.Time `json:"since"`
	// From is the claim's capacity when the attempt began.
	From int64 `json:"from,omitempty"`
	// Ended is true once the pod may come back.
	Ended bool `json:"over,omitempty"`
}

// PlanMap is the ConfigMap that holds a plan and a record.
func (n Names) PlanMap(p protocol.Plan, r State) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: n.meta(n.ConfigMapName()), Data: map[string]string{protocol.PlanFile: encode(p), recordFile: encode(r)}}
}

// ReadPlanMap is the reverse of PlanMap.
func ReadPlanMap(m *corev1.ConfigMap) (protocol.Plan, State, error) {
	var r State
	p, err := protocol.ParsePlan([]byte(m.Data[protocol.PlanFile]))
	if err != nil {
		return p, r, err
	}
	if err := json.Unmarshal([]byte(m.Data[recordFile]), &r); err != nil {
		return p, r, fmt.Errorf("the record is not valid JSON: %w", err)
	}
	if r.Version != Version {
		return p, r, fmt.Errorf("the record has format version %d, and this operator reads version %d", r.Version, Version)
	}
	return p, r, nil
}
