package steps

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/cucumber/godog"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/measure"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/silence"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps/cluster"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps/data"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps/environment"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps/faults"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps/storage"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// bare is etcd with no operator: a StatefulSet with a static member list. It has the operator's label only so that the same
// steps can find its pods.
const bare = `
apiVersion: v1
kind: Service
metadata: {name: demo}
spec: {clusterIP: None, publishNotReadyAddresses: true, selector: {etcd.holdfast.dev/cluster: demo}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: demo}
spec:
  replicas: 3
  serviceName: demo
  podManagementPolicy: Parallel
  selector: {matchLabels: {etcd.holdfast.dev/cluster: demo}}
  template:
    metadata: {labels: {etcd.holdfast.dev/cluster: demo}}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: etcd
          image: gcr.io/etcd-development/etcd:` + cluster.DefaultVersion + `
          env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
          command:
            - /usr/local/bin/etcd
            - --name=$(POD)
            - --data-dir=/var/lib/etcd/data
            - --listen-client-urls=http://0.0.0.0:2379
            - --listen-peer-urls=http://0.0.0.0:2380
            - --advertise-client-urls=http://$(POD).demo:2379
            - --initial-advertise-peer-urls=http://$(POD).demo:2380
            - --initial-cluster=demo-0=http://demo-0.demo:2380,demo-1=http://demo-1.demo:2380,demo-2=http://demo-2.demo:2380
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: etcd-data, mountPath: /var/lib/etcd}]
  volumeClaimTemplates:
    - metadata: {name: etcd-data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
`

// stopwatch collects durations in seconds, by the name of what was timed.
type stopwatch struct {
	*testing.B
	samples map[string][]float64
}

func (w stopwatch) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w stopwatch) time(name string, stages ...func() error) {
	w.Helper()
	began := time.Now()
	for _, stage := range stages {
		w.must(stage())
	}
	w.samples[name] = append(w.samples[name], time.Since(began).Seconds())
}

// inScene runs play in a new scene. It waits until the scene's namespace is gone, so that its deletion does not slow the
// next scene.
func (w stopwatch) inScene(provider world.Provider, play func(*scene.Scene)) {
	opened, err := provider.Open(w.Context(), world.Setup{})
	w.must(err)
	s := &scene.Scene{}
	w.must(s.Open(w.Context(), opened))
	defer func() {
		w.must(errors.Join(s.Close(w.Context()), s.AwaitGone(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace()}}), opened.Close()))
	}()
	play(s)
}

// startAndReboot measures the time from creation to the first write, and from deleting every pod to the first complete
// read.
func (w stopwatch) startAndReboot(s *scene.Scene, prefix string, create func() error) {
	w.time(prefix+"first-write-s", create, func() error { return data.WriteKeys(s, 1) })
	w.must(data.VerifyKeys(s, s.Cluster, s.Cluster.PodNames(3)))
	old, err := s.Cluster.Pods()
	w.must(err)
	s.Cluster.Members.Close()
	s.Pace.Poll /= 10 // Polling faster keeps the pauses out of the measured time.
	w.time(prefix+"reboot-s", func() error { return faults.DeletePods(s, "every pod") }, func() error {
		return s.Eventually("a good read", func() error {
			now, err := s.Cluster.Pods()
			for name, pod := range now {
				if pod.UID != old[name].UID && recorder.Running(&pod) && s.Cluster.Ledger.Verify(s.Ctx, s.Cluster.Members, name) == nil {
					return nil
				}
			}
			return errors.Join(err, errors.New("no new pod serves"))
		})
	})
	s.Pace.Poll *= 10
}

// BenchmarkOnACluster compares the operator with the bare StatefulSet on a real cluster, running them in turn.
func BenchmarkOnACluster(b *testing.B) {
	silence.Libraries()
	provider := measure.Cluster(b)
	w := stopwatch{b, map[string][]float64{}}
	for b.Loop() {
		w.inScene(provider, func(s *scene.Scene) {
			s.Cluster = s.NewCluster(client.ObjectKey{Namespace: s.Namespace(), Name: "demo"})
			w.startAndReboot(s, "bare-", func() error { return environment.CreateObjects(s, &godog.DocString{Content: bare}) })
		})
		w.inScene(provider, func(s *scene.Scene) {
			w.startAndReboot(s, "", func() error { return cluster.Create(s, "demo", "{storage: {volumeSize: 1Gi}}") })
			w.must(errors.Join(cluster.BecomesReady(s), data.WriteConstantly(s), cluster.SetField(s, "podTemplate.metadata.labels.rolled", "once"), cluster.BecomesReady(s), data.NoWriteFailed(s)))
			w.samples["rollout-gap-s"] = append(w.samples["rollout-gap-s"], s.Cluster.Stream.LongestGap.Seconds())
			const one = `pod "demo-1"`
			w.time("repair-s", func() error { return errors.Join(storage.DeleteClaims(s, one, ""), faults.DeletePods(s, one)) }, func() error { return cluster.BecomesReady(s) })
		})
	}
	medians := map[string]float64{}
	for name, samples := range w.samples {
		medians[name] = measure.Report(b, name, samples)
	}
	for _, name := range []string{"first-write-s", "reboot-s"} {
		ratio, unit := medians[name]/medians["bare-"+name], strings.TrimSuffix(name, "-s")+"-times-bare"
		b.ReportMetric(ratio, unit)
		measure.Against(b, ratio, 1.25, unit)
	}
}
