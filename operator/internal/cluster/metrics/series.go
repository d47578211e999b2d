package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
)

var (
	lastSeen  = gauge("cluster_observed_timestamp_seconds", "When the operator last reconciled the cluster.")
	condition = gauge("cluster_condition", "1 if the condition is true, and 0 if not.", "condition")
	wanted    = gauge("cluster_members_wanted", "The size in the spec. It is 0 for a paused cluster.")
	ready     = gauge("cluster_members_ready", "The members that vote and serve.")
	backedUp  = gauge("cluster_last_backup_timestamp_seconds", "When the newest complete backup was taken.")
	overdue   = gauge("cluster_backup_overdue_seconds", "For how long the schedule has called for a backup that is not complete.")
	lag       = gauge("cluster_backup_lag_seconds", "How far continuous backup is behind etcd.")
	verified  = gauge("cluster_backup_verified_timestamp_seconds", "When a restore from the object store last gave the cluster's data.")
	expiry    = gauge("cluster_certificate_expiry_timestamp_seconds", "When the first of the certificates in use expires.")
	size      = gauge("member_database_bytes", "The size of the database, which counts against the quota.", "member")
	inUse     = gauge("member_database_in_use_bytes", "What a defragmentation would leave of the database.", "member")
	quota     = gauge("member_quota_bytes", "The size at which etcd refuses writes.", "member")
	used      = gauge("member_volume_used_bytes", "What the member's files take of its volume.", "member")
	free      = gauge("member_volume_free_bytes", "What the member has left of its volume.", "member")
	setAside  = gauge("member_set_aside_bytes", "The part of the member's files that is set aside.", "member")
)

// gauge describes one metric. The cluster's label is etcd_cluster, because "cluster" commonly names a Kubernetes
// cluster.
func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("holdfast_"+name, help, append([]string{"namespace", "etcd_cluster"}, labels...), nil)
}

// sample is the value of one of a cluster's series. It takes far less memory than a [prometheus.Metric].
type sample struct {
	desc  *prometheus.Desc
	value float64
	// labels are the values of those labels that follow the cluster's namespace and name.
	labels []string
}

// seriesOf computes a cluster's metrics. It uses the stored status, so that alerts agree with kubectl. They do not lag,
// since a change of status triggers another reconcile at once.
func seriesOf(o observed.Observation) []sample {
	c := o.Cluster
	var series []sample
	add := func(desc *prometheus.Desc, value float64, labels ...string) {
		series = append(series, sample{desc, value, labels})
	}
	add(lastSeen, seconds(o.Now))
	add(wanted, float64(*c.Spec.Size))
	add(ready, float64(c.Status.ReadyMembers))
	for _, cond := range c.Status.Conditions {
		value := 0.0
		if cond.Status == metav1.ConditionTrue {
			value = 1
		}
		add(condition, value, cond.Type)
	}
	if b := c.Status.Backup; b != nil && b.LastBackupTime != nil {
		add(backedUp, seconds(b.LastBackupTime.Time))
	}
	if due, ok := backupDue(o); ok {
		add(overdue, max(0, o.Now.Sub(due).Seconds()))
	}
	if behind, ok := backupLag(o); ok {
		add(lag, behind.Seconds())
	}
	if b := c.Status.Backup; b != nil && b.LastVerifiedTime != nil {
		add(verified, seconds(b.LastVerifiedTime.Time))
	}
	if notAfter := c.Status.TLS.NotAfter; notAfter != nil {
		add(expiry, seconds(notAfter.Time))
	}
	for name, pod := range o.Pods {
		if u := o.Probes[pod.UID].Usage; u != nil {
			add(used, float64(u.Used), name)
			add(free, float64(u.Free), name)
			add(setAside, float64(u.SetAside), name)
		}
		if s := o.Probes[pod.UID].Status; s != nil {
			add(size, float64(s.Bytes), name)
			add(inUse, float64(s.BytesInUse), name)
			if s.Quota > 0 {
				add(quota, float64(s.Quota), name)
			}
		}
	}
	return series
}

func seconds(t time.Time) float64 { return float64(t.Unix()) }
