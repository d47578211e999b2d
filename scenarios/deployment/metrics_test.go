package deployment

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"testing"
)

func (s *site) freeAddress() string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	defer l.Close()
	return l.Addr().String()
}

// awaitMetrics waits for a scrape that has a line for each wanted pattern, and none for the unwanted one.
func (s *site) awaitMetrics(address, unwanted string, wanted ...string) {
	s.Helper()
	s.await(func() error {
		response, err := http.Get("http://" + address + "/metrics")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		for _, pattern := range wanted {
			if !regexp.MustCompile("(?m)^" + pattern + "$").Match(body) {
				return fmt.Errorf("no line is %s in %q", pattern, regexp.MustCompile("(?m)^holdfast_.*").FindAll(body, -1))
			}
		}
		if line := regexp.MustCompile(".*" + unwanted + ".*").Find(body); line != nil {
			return fmt.Errorf("the metrics have %s", line)
		}
		return err
	})
}

func TestMetricsFollowAClusterToItsEnd(t *testing.T) {
	s := newSite(t, testSpeed, "red", "blue")
	s.installManifests()
	red, blue := s.freeAddress(), s.freeAddress()
	s.runManager(usualNamespace, "--watch-namespace=red", "--metrics-bind-address="+red)
	s.runManager(usualNamespace, "--watch-namespace=blue", "--metrics-bind-address="+blue, "--leader-elect=false")
	s.createCluster("red", "demo", 1)
	condition := func(name string, value int) string {
		return fmt.Sprintf(`holdfast_cluster_condition{condition=%q,etcd_cluster="demo",namespace="red"} %d`, name, value)
	}
	const working = `leader_election_master_status{name="holdfast-operator"} 1`
	s.awaitMetrics(red, `namespace="blue"`, working, condition("Ready", 1), condition("QuorumLost", 0),
		`holdfast_member_database_bytes{.*member="demo-0".*} [1-9].*`, `holdfast_member_quota_bytes{.*} 2.68435456e\+08`)
	s.awaitMetrics(blue, "holdfast_", "go_goroutines .*")

	node := s.pods("red")[0].Spec.NodeName
	s.must(s.sim.StopNode(t.Context(), node))
	s.awaitMetrics(red, "holdfast_member_", condition("Ready", 0), condition("QuorumLost", 1))
	s.must(s.sim.StartNode(t.Context(), node))

	s.must(s.client.Delete(t.Context(), s.cluster("red", "demo")))
	s.awaitMetrics(red, "holdfast_", working)
}
