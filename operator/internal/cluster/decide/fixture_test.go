package decide

import (
	"fmt"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/certs"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/pods"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/retention"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/state"
	"github.com/holdfast-etcd/holdfast/operator/internal/etcd/quota"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

const (
	token     = "history"
	clusterID = 0xc1
)

var (
	names    = render.Names{Namespace: "ns", Name: "demo"}
	settings = view.Settings{NewKey: certs.RandomKey, AgentImage: "agent", Domain: "cluster.local", Poll: 30 * time.Second, BusyPoll: time.Second, StallTimeout: time.Minute}
	now      = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
)

// fixture is a settled cluster that a test disturbs. observe turns it into what the operator would see.
type fixture struct {
	observed.Observation
	stored state.State
	peers  []observed.Peer
	// probes is what each pod answers, by ordinal.
	probes []observed.Probe
	leader int
}

func settled(size int, storage *v1alpha1.Storage) *fixture {
	spec := v1alpha1.EtcdClusterSpec{Size: new(int32(size)), Version: "v3.6.1", ImageRepository: "etcd", Storage: storage}
	f := &fixture{
		Observation: observed.Observation{
			Now: now,
			Cluster: &v1alpha1.EtcdCluster{Spec: spec, ObjectMeta: metav1.ObjectMeta{
				Namespace: names.Namespace, Name: names.Name, UID: "cluster", Finalizers: []string{v1alpha1.Finalizer},
				Annotations: map[string]string{v1alpha1.AnnotationHistory: token},
			}},
			HeadlessService: names.NewHeadlessService(), ClientService: names.NewClientService(),
			Pods: map[string]*corev1.Pod{}, Claims: map[string]*corev1.PersistentVolumeClaim{}, Volumes: map[string]*corev1.PersistentVolume{},
			Nodes:   map[string]*corev1.Node{"up": {Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}}}},
			Classes: map[string]*storagev1.StorageClass{"fast": {AllowVolumeExpansion: new(true)}},
		},
		stored: state.State{
			Plan:    protocol.Plan{Version: protocol.Version, Token: token, Assignments: map[string]protocol.Assignment{}},
			Version: state.Version, Owner: "cluster", Size: size, ClusterID: observed.FormatID(clusterID), DataVersion: "v3.6.1",
			Applied: state.AppliedSpec{Domain: settings.Domain, Process: state.ProcessOf(spec), Storage: state.StorageOf(spec)},
		},
	}
	if volume := f.stored.Applied.Storage.VolumeSize; volume != nil {
		f.stored.Plan.QuotaBytes = quota.For(volume.Value())
	}
	for ordinal := range size {
		f.addPod(ordinal)
		f.stored.Plan.Assignments[names.Pod(ordinal)] = protocol.Assignment{Volume: nonce(ordinal), ID: observed.FormatID(memberID(ordinal))}
		f.peers = append(f.peers, observed.Peer{ID: memberID(ordinal), URL: names.PeerURL("http", names.Pod(ordinal), settings.Domain), Started: true})
	}
	f.catchUp()
	f.Cluster.Status = f.decide().Status
	return f
}

func onClaims() *v1alpha1.Storage {
	return &v1alpha1.Storage{Claim: v1alpha1.Claim{VolumeSize: new(resource.MustParse("1Gi")), StorageClassName: new("fast")}}
}

func nonce(ordinal int) string    { return fmt.Sprint("nonce-", ordinal) }
func memberID(ordinal int) uint64 { return uint64(0xa0 + ordinal) }

// addPod makes a pod and its claim as the StatefulSet would, with a healthy etcd.
func (f *fixture) addPod(ordinal int) {
	set := names.StatefulSet(f.stored.Applied, 0, settings.AgentImage)
	pod := &corev1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta, Spec: set.Spec.Template.Spec}
	pod.Name, pod.UID, pod.Spec.NodeName = names.Pod(ordinal), types.UID(fmt.Sprint("pod-", ordinal)), "up"
	pod.Status = corev1.PodStatus{
		Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		ContainerStatuses: []corev1.ContainerStatus{{Name: render.Container, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}},
	}
	for _, claim := range set.Spec.VolumeClaimTemplates {
		claim.Name, claim.UID, claim.Spec.VolumeName = names.Claim(ordinal), types.UID(fmt.Sprint("claim-", ordinal)), fmt.Sprint("volume-", ordinal)
		claim.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, Capacity: claim.Spec.Resources.Requests.DeepCopy()}
		claim.Finalizers = []string{v1alpha1.Finalizer}
		retention.Contents{History: token, MemberID: observed.FormatID(memberID(ordinal))}.Annotate(&claim.ObjectMeta)
		f.Claims[claim.Name] = &claim
		f.Volumes[claim.Spec.VolumeName] = &corev1.PersistentVolume{
			ObjectMeta: metav1.ObjectMeta{Name: claim.Spec.VolumeName, UID: types.UID(claim.Spec.VolumeName)},
			Spec:       corev1.PersistentVolumeSpec{ClaimRef: &corev1.ObjectReference{Name: claim.Name, UID: claim.UID}},
			Status:     corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound},
		}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: render.DataVolume, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
		}})
	}
	f.Pods[pod.Name] = pod
	f.probes = append(f.probes, make([]observed.Probe, max(0, ordinal+1-len(f.probes)))...)
	f.probes[ordinal] = observed.Probe{Running: true, Healthy: true, Status: &observed.MemberStatus{ClusterID: clusterID, ID: memberID(ordinal), Version: "3.6.1", Bytes: 1 << 20}}
}

func (f *fixture) pod(ordinal int) *corev1.Pod { return f.Pods[names.Pod(ordinal)] }

// answers makes a pod unready, with the given answer.
func (f *fixture) answers(ordinal int, p observed.Probe) {
	f.probes[ordinal], f.pod(ordinal).Status.Conditions = p, nil
}

func (f *fixture) reports(ordinal int, found protocol.VolumeState, volume string) {
	report := &protocol.Report{Version: protocol.Version, Cluster: names.String(), Member: names.Pod(ordinal), State: found, Volume: volume}
	if found == protocol.Data || found == protocol.Damaged {
		report.Token = token
	}
	f.answers(ordinal, observed.Probe{Report: report})
}

func (f *fixture) crashes(ordinal int, exit corev1.ContainerStateTerminated) {
	f.answers(ordinal, observed.Probe{})
	f.pod(ordinal).Status.ContainerStatuses[0].State = corev1.ContainerState{Terminated: &exit}
}

func (f *fixture) observe() observed.Observation {
	o := f.Observation
	o.ConfigMap, o.Probes = names.NewConfigMap(&f.stored), map[types.UID]observed.Probe{}
	for ordinal, p := range f.probes {
		if p.Status != nil {
			p.Status.Leader = memberID(f.leader)
			if !f.stored.Plan.Assignments[names.Pod(ordinal)].Learner {
				p.Peers = f.peers
			}
		}
		if pod := f.pod(ordinal); pod != nil {
			o.Probes[pod.UID] = p
		}
	}
	return o
}

func (f *fixture) decide() Decision { return Decide(f.observe(), settings) }

// catchUp carries out what a decision does to the state, the StatefulSet, the Secrets and the budget, and nothing else.
func (f *fixture) catchUp() {
	for range 4 {
		for _, a := range actions(f.decide()) {
			f.carryOut(a)
		}
	}
}

// written is the object that an action leaves behind, or nil.
func written(a action.Action) metav1.Object {
	switch a := a.(type) {
	case action.Create:
		return a.Object
	case action.Update:
		return a.Object
	case action.Patch:
		return a.To
	}
	return nil
}

func (f *fixture) carryOut(a action.Action) {
	if deletion, ok := a.(action.Delete); ok && deletion.Orphan {
		f.StatefulSet = nil
	}
	switch o := written(a).(type) {
	case *corev1.ConfigMap:
		stored, _ := state.Read(o)
		f.stored = *stored
	case *appsv1.StatefulSet:
		_, _ = fmt.Sscan(o.Annotations["etcd.holdfast.dev/generation"], &o.Generation)
		o.Status.ObservedGeneration = o.Generation
		f.StatefulSet = o
	case *corev1.Secret:
		if f.Secrets != nil {
			f.Secrets[o.Name] = o
		}
	case *policyv1.PodDisruptionBudget:
		f.Budget = o
	}
}

func actions(d Decision) []action.Action {
	all := slices.Clone(d.First)
	for _, chain := range d.Chains {
		all = append(all, chain.Actions...)
	}
	return all
}

// expectActions leaves out the patches that only refresh a pod's plan.
func expectActions(t *testing.T, d Decision, want ...string) {
	t.Helper()
	var got []string
	for _, a := range actions(d) {
		if patch, ok := a.(action.Patch); !ok || patch.To.GetAnnotations()[pods.AnnotationRefreshed] == "" {
			got = append(got, a.String())
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("actions are %q, want %q; conditions: %+v", got, want, d.Status.Conditions)
	}
}

func expectReason(t *testing.T, d Decision, condition, reason string) {
	t.Helper()
	if got := meta.FindStatusCondition(d.Status.Conditions, condition); got.Reason != reason {
		t.Errorf("%s has the reason %s (%s), want %s", condition, got.Reason, got.Message, reason)
	}
}
