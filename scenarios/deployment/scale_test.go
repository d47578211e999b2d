package deployment

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/manager"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/measure"
	"github.com/holdfast-etcd/holdfast/sim"
)

var counts = flag.String("clusters", "100,1000", "the numbers of clusters in BenchmarkScale")

// clustersPerNamespace keeps the simulator's controllers, which search a whole namespace, from taking both cores.
const clustersPerNamespace = 10

// realTime leaves every period of the simulator as it is in production, as those of the manager are.
const realTime = 1

// calls counts requests by verb and resource. It leaves out those for the Lease, which go on whatever the clusters do.
type calls struct {
	reads, writes int
	byKind        map[string]int
}

func count(actions []clienttesting.Action) calls {
	c := calls{byKind: map[string]int{}}
	for _, a := range actions {
		switch resource := a.GetResource().Resource; {
		case resource == "leases":
			continue
		case slices.Contains([]string{"get", "list", "watch"}, a.GetVerb()):
			c.reads++
		default:
			c.writes++
		}
		c.byKind[a.GetVerb()+" "+a.GetResource().Resource]++
	}
	return c
}

// BenchmarkScale creates all clusters at once, each of three stand-ins, waits until they have settled, and then watches
// them for two polls. Run it with -benchtime 1x.
func BenchmarkScale(b *testing.B) {
	for text := range strings.SplitSeq(*counts, ",") {
		clusters, err := strconv.Atoi(text)
		if err != nil {
			b.Fatal(err)
		}
		b.Run("clusters="+text, func(b *testing.B) {
			s := startSite(b, sim.Options{Speed: realTime, IdleImages: true, KeepUnsynced: true, Nodes: 30})
			s.dial = s.startStandIns()
			s.installManifests()
			requests := s.observe(usualNamespace)
			p := s.startProcess()
			s.poll, s.timeout = time.Second+time.Duration(clusters)*10*time.Millisecond, 30*time.Minute
			b.ReportMetric(p.peakMB(), "empty-MB")
			requests()

			began, idle := time.Now(), p.cpuSeconds()
			for i := range clusters {
				namespace := fmt.Sprint("tenant-", i/clustersPerNamespace)
				if i%clustersPerNamespace == 0 {
					s.apply("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", namespace)
				}
				s.createCluster(namespace, fmt.Sprint("c", i), 3)
			}
			s.awaitSettled(metav1.NamespaceAll)
			b.ReportMetric(time.Since(began).Seconds(), "converge-s")
			s.awaitReadyEvents(clusters)
			busy, converging := p.cpuSeconds(), count(requests())

			rest := 2 * manager.Defaults().Poll
			time.Sleep(rest)
			resting := count(requests())
			// A scrape builds every series, which counts towards the peak.
			s.awaitMetrics(p.metrics, series("holdfast_cluster_members_ready", nil).equal(0), series("holdfast_cluster_members_ready", nil).equal(3))
			b.Logf("converging: %v\nat rest: %v", converging.byKind, resting.byKind)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(busy-idle, "converge-CPU-s")
			b.ReportMetric(float64(converging.reads)/float64(clusters), "reads/cluster")
			b.ReportMetric(float64(converging.writes)/float64(clusters), "writes/cluster")
			b.ReportMetric(float64(resting.reads), "rest-reads")
			b.ReportMetric(float64(resting.writes), "rest-writes")
			b.ReportMetric(1000*(p.cpuSeconds()-busy)/rest.Seconds(), "rest-millicores")
			b.ReportMetric(p.peakMB(), "peak-RSS-MB")
			measure.Against(b, p.peakMB(), 300, "MB")
		})
	}
}

// awaitReadyEvents waits for each cluster's Ready event. That is the last write of a creation, since an event follows the
// status that it reports.
func (s *site) awaitReadyEvents(clusters int) {
	s.await(func() error {
		var events corev1.EventList
		s.must(s.client.List(s.Context(), &events, client.MatchingFields{"reason": "Ready"}))
		told := map[string]bool{}
		for _, e := range events.Items {
			if e.InvolvedObject.Kind == "EtcdCluster" {
				told[e.InvolvedObject.Name] = true
			}
		}
		if len(told) < clusters {
			return fmt.Errorf("%d of %d clusters have an event that says Ready", len(told), clusters)
		}
		return nil
	})
}

// BenchmarkRepairBesideUnreachable times the repair of one cluster beside ten others. In turn, those either answer the
// manager or lose its packets, which costs it a whole timeout in each reconcile.
func BenchmarkRepairBesideUnreachable(b *testing.B) {
	s := newSite(b, realTime, "others", "patient")
	s.installManifests()
	p := s.startProcess()
	s.createCluster("patient", "demo", 3)
	const others = 10
	for i := range others {
		s.createCluster("others", fmt.Sprint("c", i), 3)
	}
	s.awaitSettled("others")
	var calm, troubled []float64
	for b.Loop() {
		calm = append(calm, s.repair("patient", "demo").Seconds())
		for _, pod := range s.pods("others") {
			p.silent.Store(pod.Status.PodIP, true)
		}
		s.await(func() error {
			for i := range others {
				if c := s.cluster("others", fmt.Sprint("c", i)); c.Status.Summary != "Unreachable" {
					return fmt.Errorf("cluster %s is %s", c.Name, c.Status.Summary)
				}
			}
			return nil
		})
		troubled = append(troubled, s.repair("patient", "demo").Seconds())
		p.silent.Clear()
		s.awaitSettled("others")
	}
	without := measure.Report(b, "s-calm", calm)
	b.ReportMetric(measure.Report(b, "s-troubled", troubled)/without, "times-slower")
}

// repair is the time from deleting a member's claim and pod until its successor votes and serves.
func (s *site) repair(namespace, name string) time.Duration {
	s.awaitSettled(namespace)
	// etcd accepts a change of members only after five seconds of steady connections. That wait is kept out of the
	// measurement.
	time.Sleep(6 * time.Second)
	lost, began := s.cluster(namespace, name).Status.Members[1], time.Now()
	s.must(s.client.Delete(s.Context(), &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: lost.Claim.Name}}))
	s.must(s.client.Delete(s.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: lost.Name}}))
	s.await(func() error {
		c := s.cluster(namespace, name)
		if c.Status.Members[1].ID == lost.ID {
			return fmt.Errorf("member %s has not been replaced", lost.Name)
		}
		return unsettled(c)
	})
	return time.Since(began)
}
